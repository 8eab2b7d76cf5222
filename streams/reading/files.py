"""The bytes of a file, out of its archive if it has one, and as UTF-8."""

import bz2
import gzip
import lzma
import mmap
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from driftsim.streams.errors import DriftsimError
from driftsim.streams.limits import FREE_EXPANSION, MAX_BYTES, MAX_EXPANSION

Content = bytes | bytearray | mmap.mmap

NOT_DATA = re.compile(r"(?i)(^|/)([._][^/]|readme|licen[cs]e)")
# What DyGLib, TGB, Network Repository, Netzschleuder and MovieLens call the edge list in their archives.
_EDGE_LISTS = re.compile(r"ml_.*\.csv|.*edgelist.*\.csv|.*\.edges|edges\.csv|ratings\.(csv|dat)")
_EXPORT = "and write a row of source, target and time for each edge"
_OTHER_FORMATS = {
    rb"\x93NUMPY": f"holds NumPy arrays: list a matrix's edges with numpy.argwhere, {_EXPORT}",
    rb"<\?xml.{,999}<gexf|<gexf": "is a GEXF graph: export its edges table from Gephi, with a time column",
    rb"<\?xml.{,999}<graphml|<graphml": f"is a GraphML graph: load it with networkx.read_graphml, {_EXPORT}",
    rb"(?i:\s*<(\?xml|!doctype|html))": "is a web page or XML: download or export the data as CSV",
    rb"ARROW1|FEA1": "is an Arrow or Feather file: save it as Parquet",
    rb"\xd0\xcf\x11\xe0": "is a spreadsheet: save it as CSV",
    rb"SQLite format|\x89HDF|MATLAB \d|\x80[\x02-\x05]": f"is a database or a pickle: open it, {_EXPORT}",
    rb".{257}ustar": "is a tar archive: unpack it and name the edge list",
}


def _member(file: IO[bytes]) -> IO[bytes]:
    archive, name = zipfile.ZipFile(file), Path(file.name).name
    names = [
        n for n in archive.namelist() if not n.endswith("/") and not NOT_DATA.search(n.removeprefix("./"))
    ]
    if "[Content_Types].xml" in names or "mimetype" in names:
        raise DriftsimError(f"{name} is a spreadsheet: save it as CSV")
    usual = [n for n in names if _EDGE_LISTS.fullmatch(PurePosixPath(n).name)] or names
    if len(usual) != 1 and not (names and all(n.endswith(".npy") for n in names)):
        raise DriftsimError(
            f"{name} holds {len(names)} files {names[:6]}: unpack it, and name a file or the folder"
        )
    return archive.open(usual[0])


_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.CompressedInputStream(file, "zstd"),
    rb"PK\x03\x04": _member,
}


def read_bytes(path: Path) -> Content:
    try:
        with path.open("rb") as file:
            size, magic, content = path.stat().st_size, file.peek(8), bytearray()
            check_size(size, size, path.name)
            opener = next((opener for start, opener in _OPENERS.items() if re.match(start, magic)), None)
            if size and not opener:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            stream = opener(file) if opener else file
            while block := stream.read(2**22):
                content += block
                check_size(len(content), size or MAX_BYTES, path.name)
            return content
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
        raise DriftsimError(f"{path.name} cannot be unpacked: {error}") from None
    except OSError as error:
        raise DriftsimError(f"{path} cannot be read: {error.strerror or error}") from None


def room(stored: int) -> int:
    """How much a file of this size may hold once it is unpacked."""
    return min(MAX_BYTES, max(FREE_EXPANSION, MAX_EXPANSION * stored))


def check_size(unpacked: int, stored: int, name: str) -> None:
    if unpacked > room(stored) == MAX_BYTES:
        raise DriftsimError(f"{name} holds more than the limit of {MAX_BYTES // 2**30} GiB")
    if unpacked > room(stored):
        raise DriftsimError(f"{name} grows more than {MAX_EXPANSION}-fold when unpacked, which is the limit")


def as_utf8(content: Content, encoding: str, name: str) -> Content:
    for start, what in _OTHER_FORMATS.items():
        if re.match(rb"(?s)(?:\xef\xbb\xbf)?(?:" + start + b")", content):
            raise DriftsimError(f"{name} {what}")
    try:
        if encoding.lower() not in ("utf-8", "utf8"):
            content = str(content, encoding).encode()
        # Arrow checks the bytes where they are, without the copy that decoding makes.
        ends = pa.array([0, len(content)]).buffers()[1]
        pa.Array.from_buffers(pa.large_string(), 1, [None, ends, pa.py_buffer(content)]).validate(full=True)
        if b"\0" not in content[:4096]:
            return content
    except LookupError:
        raise DriftsimError(f"--encoding {encoding} is not a known text encoding") from None
    except ValueError:
        pass
    raise DriftsimError(
        f"{name} is not {encoding} text: name its encoding, as in --encoding cp1252 or utf-16"
    )
