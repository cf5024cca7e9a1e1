"""Start-up, growth to ten million rows, prediction and Ctrl-C, each in a fresh process (Unix)."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time

import pandas as pd
from scoring import show

DATA = """
import resource, time, numpy as np, pdfclust
def blobs(n, seed):
    X = np.random.default_rng(seed).normal(size=(n, {d}))
    for k, centre in enumerate(np.random.default_rng(1).uniform(-10, 10, (10, {d}))):
        X[k::10] += centre
    return X
def seconds(call, X):
    start = time.perf_counter()
    call(X)
    return time.perf_counter() - start
model = pdfclust.PDFCluster().fit(blobs({warm}, 0))
"""
GROWTH = """
X = blobs({n}, 2)
print(min(seconds(model.fit, X) for _ in range(2)), resource.getrusage(0).ru_maxrss / 1e3)
del X
print(seconds(model.predict, blobs({n}, 3)))
"""


def run(script: str, **environment: str) -> tuple[float, list[float]]:
    start, command = time.perf_counter(), [sys.executable, "-c", script]
    output = subprocess.check_output(command, env=os.environ | environment)
    return time.perf_counter() - start, list(map(float, output.split()))


def start_up() -> None:
    small = DATA.format(d=5, warm=1000)
    with tempfile.TemporaryDirectory() as cache:
        first = run(small, NUMBA_CACHE_DIR=cache)[0]
        cached = min(run(small, NUMBA_CACHE_DIR=cache)[0] for _ in range(5))
    times = {
        "import sklearn.cluster": min(run("import sklearn.cluster")[0] for _ in range(5)),
        "import and fit 1000 x 5, cached": cached,
        "the same, the very first time": first,
    }
    show(pd.DataFrame({"seconds": times}).rename_axis("fresh process"))


def growth(most: int) -> None:
    rows = {}
    for d in (2, 5, 10):
        for n in (most // 100, most // 10, most):
            rows[f"{n:,} x {d}"] = run(DATA.format(d=d, warm=6000) + GROWTH.format(n=n))[1]
    table = pd.DataFrame(rows, ["fit, s", "peak MB", "predict, s"]).T
    show(table.astype({"peak MB": int}).rename_axis("rows x columns"))


def interrupt(n: int) -> None:
    script = DATA.format(d=10, warm=6000) + f"X = blobs({n}, 2)\nprint(flush=True)\n"
    script += "try:\n    while True: model.fit(X)\nfinally:\n    print(flush=True)"
    delays = []
    for wait in (0.3, 1, 2, 3, 5):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
            process.stdout.readline()
            time.sleep(wait)
            start = time.perf_counter()
            process.send_signal(signal.SIGINT)
            process.stdout.readline()
            delays.append(time.perf_counter() - start)
    print(f"Ctrl-C stops a fit of {n:,} x 10 within {max(delays):.2f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=float, default=1e7)
    n_rows = int(parser.parse_args().rows)
    start_up()
    growth(n_rows)
    interrupt(n_rows)
