"""Run compiled loops over chunks of rows on a thread pool.

A pool per call survives forks and concurrent callers, which numba's `prange` does not.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ContextDecorator
from functools import cache
from numbers import Integral
from threading import Lock, Thread
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from .progress import progress

# A few ms of simple arithmetic: long enough to hide the hand-over, short enough for Ctrl-C.
_CHUNK_COST = 20_000_000
# Below about 2 ms of work, starting threads costs more than it saves.
_THREADED_COST = 12_000_000


_usable_cores = cache(cpu_count)


def thread_count(n_jobs: int | None) -> int:
    """Threads to use: None or -1 is every core, -2 all but one, and so on."""
    if n_jobs is None:
        return int(_usable_cores())
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs))


class _SingleBlasThread(ContextDecorator):
    """Keeps BLAS to one thread while any call is inside, or its threads would fight ours."""

    def __init__(self) -> None:
        self.lock = Lock()
        self.n_inside = 0
        self.limit: Any = None

    def __enter__(self) -> None:
        with self.lock:
            self.limit = self.limit or _thread_pools().limit(limits=1, user_api="blas")
            self.n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.n_inside -= 1
            if not self.n_inside:
                self.limit.restore_original_limits()
                self.limit = None


_thread_pools = cache(ThreadpoolController)
single_blas_thread = _SingleBlasThread()


def run_chunks(
    work: Callable[[int, int], object],
    n_rows: int,
    row_cost: float,
    n_jobs: int | None = None,
    description: str | None = None,
) -> None:
    """Call `work(start, stop)` on ranges that cover `n_rows`; it writes its own output rows.

    `row_cost` is a rough count of arithmetic steps per row, and sets the size of a range.
    A `description` names the progress bar of a long run.
    """
    threads = thread_count(n_jobs) if n_rows * row_cost > _THREADED_COST else 1
    size = max(1, min(int(_CHUNK_COST / max(row_cost, 1)), -(-n_rows // threads)))
    ranges = [(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
    if threads == 1:
        for start, stop in progress(ranges, description):
            work(start, stop)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        for future in progress([pool.submit(work, *bounds) for bounds in ranges], description):
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


def map_in_threads[Item, Result](
    call: Callable[[Item], Result],
    items: Sequence[Item],
    item_cost: float,
    n_jobs: int | None,
    description: str,
) -> list[Result]:
    """The result for each item, by `run_chunks`."""
    results: dict[int, Result] = {}

    def work(start: int, stop: int) -> None:
        for position in range(start, stop):
            results[position] = call(items[position])

    run_chunks(work, len(items), item_cost, n_jobs, description)
    return [results[position] for position in range(len(items))]


def side_by_side[First, Second](
    first: Callable[[], First], second: Callable[[], Second], n_jobs: int | None
) -> tuple[First, Second]:
    """Make two calls at once. The first stays in this thread, where Ctrl-C is heard."""
    if thread_count(n_jobs) == 1:
        return first(), second()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(second)
        return first(), future.result()


def interruptible[Result](call: Callable[[], Result]) -> Result:
    """Wait for a long library call in a way that Ctrl-C ends. The call then runs out unheeded."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    thread = Thread(target=run, daemon=True)  # a pool's thread would hold up the exit
    thread.start()
    while thread.is_alive():
        thread.join(0.2)  # on Windows, a wait without a limit ignores Ctrl-C
    return future.result()
