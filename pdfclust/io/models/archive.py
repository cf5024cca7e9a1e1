"""The container of a saved model: a ZIP file of one JSON document and NumPy arrays."""

import json
import math
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import pandas as pd

from ..destination import FilePath

FORMAT = "pdfclust-model"
VERSION = 2
_DOCUMENT = "model.json"
# Our level of compression shrinks nothing, not even zeros, by more than about 230 times.
_MOST_EXPANSION = 300
# What zipfile, json, NumPy and our own look-ups raise on bytes that are not as they were written.
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    BadZipFile,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
    zlib.error,
)


def write_archive(draft: Path, document: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Write the members with no time stamps, so that equal models give equal bytes."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **document}, indent=1, allow_nan=False)
    with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(ZipInfo(_DOCUMENT), text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


@contextmanager
def open_archive(path: FilePath) -> Iterator[tuple[dict[str, Any], ZipFile]]:
    """Yield the document and the archive. Any fault met in the block is reported as damage."""
    with open(path, "rb") as stream:
        try:
            archive = ZipFile(stream)
            _check_expansion(archive, os.fstat(stream.fileno()).st_size)
            document = json.loads(archive.read(_DOCUMENT))
            version = document["version"]
            if document["format"] != FORMAT or type(version) is not int or version < 1:
                raise ValueError("another format")
        except OverflowError as error:
            raise ValueError(f"{path} is not a pdfclust model: {error}.") from error
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is not a pdfclust model, or it is truncated or damaged."
            ) from error
        if version > VERSION:
            raise ValueError(
                f"{path} has format version {version}, which is newer than this pdfclust reads "
                f"({VERSION}). Upgrade pdfclust."
            )
        try:
            yield document, archive
        except _DAMAGE as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise ValueError(f"{path} is a damaged model: {cause.rstrip('.')}.") from error


def _check_expansion(archive: ZipFile, file_size: int) -> None:
    """zipfile reads no member past its declared size, so those sizes bound the memory."""
    declared = sum(member.file_size for member in archive.infolist())
    if declared > _MOST_EXPANSION * file_size:
        raise OverflowError(f"it declares a size of {declared:,} bytes, too large for its own")


def read_layouts(archive: ZipFile) -> dict[str, np.ndarray]:
    """For each array, a stand-in of its declared type and shape, which takes no memory."""
    layouts = {}
    for name in archive.namelist():
        if name.endswith(".npy"):
            with archive.open(name) as member:
                np.lib.format.read_magic(member)
                shape, _, dtype = np.lib.format.read_array_header_1_0(member)
            layouts[name.removesuffix(".npy")] = np.broadcast_to(np.empty((), dtype), shape)
    return layouts


def read_array(archive: ZipFile, name: str) -> np.ndarray:
    """Read one array to the end of its member, where ZIP's checksum is tested."""
    with archive.open(f"{name}.npy") as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):
            raise ValueError(f"{name} is longer than its header says")
    return array


def to_json(value: Any, what: str) -> Any:
    """Encode plain data. What JSON lacks becomes an object whose one key names the type."""
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufUO":
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Mapping):
        return {"dict": [[to_json(key, what), to_json(item, what)] for key, item in value.items()]}
    if isinstance(value, list | tuple | range | set | pd.Index | pd.Series):
        items = [to_json(item, what) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    raise TypeError(
        f"Cannot save {what}: it holds a {type(value).__name__}, and a model file takes only "
        "numbers, text, and lists and mappings of them. Replace it, or use pickle."
    )


def from_json(value: Any) -> Any:
    """Undo `to_json`."""
    match value:
        case list():
            return [from_json(item) for item in value]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(from_json(items))
        case {"dict": list(pairs)}:
            return dict(from_json(pairs))
        case dict():
            raise ValueError(f"{list(value)} is no type of this format")
    return value
