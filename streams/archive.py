"""A JSON header and named arrays in one npz archive, with no pickle."""

import io
import json
import os
import secrets
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from driftsim.streams.arrays import Arrays
from driftsim.streams.errors import DriftsimError

DAMAGE = (ValueError, KeyError, TypeError, IndexError, EOFError, NotImplementedError, zipfile.BadZipFile)
"""What reading a damaged archive, or using what it holds, can raise."""


def dumps(header: dict[str, Any], arrays: Arrays) -> bytes:
    return npz({"header": np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays})


def loads(data: bytes) -> tuple[dict[str, Any], Arrays]:
    arrays = read_npz(data)
    return json.loads(arrays.pop("header").tobytes()), arrays


def npz(arrays: Arrays) -> bytes:
    """As `np.savez`, which cannot take the names of its own arguments."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)
    return file.getvalue()


def read_npz(data: bytes) -> Arrays:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if any(
            member.compress_type or member.flag_bits & 1 or member.header_offset < 0 for member in members
        ):
            raise ValueError("not a plain archive")
        return {
            member.filename.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(archive.read(member)))
            for member in members
        }


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file when the disk is full or refuses, which the system's own error often does not."""
    try:
        yield
    except OSError as error:
        raise DriftsimError(f"cannot write {path}: {error.strerror or error}") from None


def write_whole(path: Path, content: bytes) -> None:
    """An interruption or a full disk leaves the file as it was."""
    partial = path.with_name(f".{secrets.token_hex(6)}.partial")
    with writing(path):
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
