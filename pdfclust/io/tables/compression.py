"""Text files that are compressed, as their names say."""

import lzma
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..destination import FilePath

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz"}


def split_suffix(path: FilePath) -> tuple[str, str | None]:
    """The suffix that gives a file's format, and its codec, if any."""
    name = Path(Path(path).name.lower())
    codec = _CODECS.get(name.suffix)
    return (Path(name.stem) if codec else name).suffix, codec


def read_bytes(path: FilePath) -> Any:
    """A binary stream of the file's contents."""
    _, codec = split_suffix(path)
    return lzma.open(path) if codec == "xz" else pa.input_stream(path, codec)


def write_bytes(draft: Path, name: FilePath) -> Any:
    """A binary stream into the draft of a file of this name."""
    _, codec = split_suffix(name)
    return lzma.open(draft, "wb", preset=1) if codec == "xz" else pa.output_stream(draft, codec)
