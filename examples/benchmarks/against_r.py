"""Time `PDFCluster.published()` beside R's pdfCluster, on the same samples."""

import argparse
import io
import subprocess
import time

import numpy as np
import pandas as pd
from scoring import show
from simulated import centres, pack

from pdfclust import PDFCluster

R_CODE = """
suppressMessages(library(pdfCluster))
x <- as.matrix(read.table(file("stdin")))
invisible(capture.output(seconds <- system.time(fit <- pdfCluster(x))[["elapsed"]]))
cat(seconds, if (fit@noc > 1) groups(fit) else rep(1, nrow(x)))
"""

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rscript", help="an Rscript that has the package pdfCluster")
    rscript, rng, rows = parser.parse_args().rscript, np.random.default_rng(0), {}
    for n, d in ((2000, 2), (2000, 5), (500, 8)):
        X = pack([rng.normal(c, size=(n // 4, d)) for c in centres(rng, 4, d, 5)], rng)[0]
        PDFCluster.published().fit(X[:100])
        start = time.perf_counter()
        labels = PDFCluster.published().fit_predict(X)
        ours, text = time.perf_counter() - start, io.BytesIO()
        np.savetxt(text, X)
        run = subprocess.run(
            [rscript, "-e", R_CODE], input=text.getvalue(), capture_output=True, check=True
        )
        theirs, *groups = map(float, run.stdout.split())
        rows[f"{n} x {d}"] = {
            "published(), s": ours,
            "R, s": theirs,
            "times faster": f"{theirs / ours:.0f}",
            "equal labels": np.mean(labels + 1 == groups),
        }
    show(pd.DataFrame(rows).T.rename_axis("rows x columns"))
