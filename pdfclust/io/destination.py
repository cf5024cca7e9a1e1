"""Output files that are whole or absent, and never take the place of an input."""

import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

FilePath = str | os.PathLike[str]


@contextmanager
def whole_file(path: FilePath) -> Iterator[Path]:
    """Yield an empty draft beside `path`, which takes its place only if the block succeeds."""
    target = _check_target(path)
    draft = target.with_name(f".pdfclust-{secrets.token_hex(6)}.part")
    with _unwinding_when_killed():
        try:
            with open(draft, "xb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)  # a private file stays private
                yield draft
                os.fsync(stream.fileno())
            os.replace(draft, target)
        except OSError as error:
            if error.errno is None:  # it has been explained
                raise
            raise type(error)(f"Cannot write {path}: {os.strerror(error.errno)}.") from error
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _unwinding_when_killed() -> Iterator[None]:
    """Turn the signals that would end the process on the spot into an exit that cleans up."""
    is_main = threading.current_thread() is threading.main_thread()
    signals = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    taken = [number for number in signals if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def check_outputs(outputs: Sequence[FilePath], inputs: Sequence[FilePath]) -> None:
    """Raise if an output cannot be written, or is an input or another output under any name."""
    for number, output in enumerate(outputs):
        _check_target(output)
        for folder in inputs:
            if Path(folder).resolve() in Path(output).resolve().parents:
                raise ValueError(f"{output} lies in the input folder {folder}. Write it elsewhere.")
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
