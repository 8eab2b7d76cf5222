"""The bytes of a file, out of its archive if it has one."""

import bz2
import gzip
import lzma
import mmap
import re
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import IO, Any

from driftsim.streams.errors import DriftsimError
from driftsim.streams.limits import FREE_EXPANSION, MAX_BYTES, MAX_EXPANSION

Content = bytes | bytearray | mmap.mmap

_COMPRESSED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGED = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_NOT_DATA = re.compile(r"(?i)(^|/)(\.[^/]|__MACOSX|readme|licen[cs]e)")
# What DyGLib, TGB, Network Repository and Netzschleuder call the edge list in their archives.
_EDGE_LISTS = re.compile(r"ml_.*\.csv|.*edgelist.*\.csv|.*\.edges|edges\.csv")


def read_bytes(path: Path) -> Content:
    try:
        with ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            size, magic = path.stat().st_size, file.peek(8)
            if size > MAX_BYTES:
                raise too_large(path.name)
            opener = next((open_ for start, open_ in _COMPRESSED.items() if magic.startswith(start)), None)
            stream: IO[bytes] = file
            if magic.startswith(b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(file))
                stream = archive.open(_member([n for n in archive.namelist() if not n.endswith("/")], path))
            elif opener:
                stream = opener(file)
            elif size:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            limit = min(MAX_BYTES, max(FREE_EXPANSION, MAX_EXPANSION * size)) if size else MAX_BYTES
            content = _read_within(stack.enter_context(stream), limit, path)
            if content[257:262] == b"ustar":
                raise DriftsimError(f"{path.name} is a tar archive: unpack it and name the edge list")
            return content
    except _DAMAGED as error:
        raise DriftsimError(f"{path.name} cannot be unpacked: {error}") from None
    except OSError as error:
        raise DriftsimError(f"{path} cannot be read: {error.strerror or error}") from None


def _member(names: list[str], path: Path) -> str:
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise DriftsimError(f"{path.name} is a spreadsheet: save it as CSV")
    names = [name for name in names if not _NOT_DATA.search(name.removeprefix("./"))]
    usual = [name for name in names if _EDGE_LISTS.fullmatch(PurePosixPath(name).name)]
    if len(usual or names) != 1:
        listed = ", ".join(map(repr, names[:6]))
        raise DriftsimError(
            f"{path.name} holds {len(names)} files ({listed}): unpack it and name the edge list"
        )
    return (usual or names)[0]


def _read_within(stream: IO[bytes], limit: int, path: Path) -> bytearray:
    content = bytearray()
    while block := stream.read(2**22):
        content += block
        if len(content) > limit:
            raise too_large(path.name, limit < MAX_BYTES)
    return content


def too_large(name: str, for_its_archive: bool = False) -> DriftsimError:
    if for_its_archive:
        return DriftsimError(f"{name} grows more than {MAX_EXPANSION}-fold when unpacked, which is the limit")
    return DriftsimError(f"{name} holds more than the limit of {MAX_BYTES // 2**30} GiB")


def as_utf8(content: Content, encoding: str, name: str) -> Content:
    if encoding.lower() in ("utf-8", "utf8"):
        return content
    try:
        return str(content, encoding).encode()
    except LookupError:
        raise DriftsimError(f"--encoding {encoding} is not a known text encoding") from None
    except UnicodeError:
        raise not_text(name, encoding) from None


def not_text(name: str, encoding: str = "UTF-8") -> DriftsimError:
    return DriftsimError(
        f"{name} is not {encoding} text: name its encoding, as in --encoding cp1252 or utf-16"
    )
