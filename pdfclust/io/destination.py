"""Output files that are whole or absent, and never take the place of an input."""

import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

FilePath = str | os.PathLike[str]


@contextmanager
def whole_file(path: FilePath) -> Iterator[BinaryIO]:
    """Write to a draft beside `path`, which takes its place only if the block succeeds."""
    target = _check_target(path)
    draft = target.with_name(f".pdfclust-{secrets.token_hex(6)}.part")
    try:
        with open(draft, "xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def check_outputs(outputs: Sequence[FilePath], inputs: Sequence[FilePath]) -> None:
    """Raise if an output cannot be written, or is an input or another output under any name."""
    for number, output in enumerate(outputs):
        _check_target(output)
        for role, others in (("the input", inputs), ("the output", outputs[:number])):
            for other in others:
                if _is_same_file(output, other):
                    raise ValueError(
                        f"Writing {output} would overwrite {role} {other}. Choose another name."
                    )


def _check_target(path: FilePath) -> Path:
    target = Path(os.path.realpath(path))
    if os.path.exists(path) and not target.is_file():
        raise ValueError(f"Cannot write {path}: it is not a regular file.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if not all(os.access(part, os.W_OK) for part in (target.parent, target) if part.exists()):
        raise PermissionError(f"Cannot write {path}: it or its folder is read-only.")
    return target


def _is_same_file(one: FilePath, other: FilePath) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return os.path.realpath(one) == os.path.realpath(other)
