"""Fitting and labelling on two worker processes."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster

from pdfclust import PDFCluster
from pdfclust.io import fit_dask, predict_dask


def test_labels_match_memory_however_the_rows_are_partitioned():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    X[1000:, 0] += 14
    frames = dd.from_pandas(pd.DataFrame(X, columns=["a", "b"]), npartitions=3)
    with (
        LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        found = [
            predict_dask(fit_dask(PDFCluster(), data, max_rows=500), data).compute()
            for data in (da.from_array(X, chunks=(300, 1)), frames)
        ]
    np.testing.assert_array_equal(*found)
    assert (
        len(set(found[0])) == len(set(zip(found[0], PDFCluster().fit_predict(X), strict=True))) == 2
    )
