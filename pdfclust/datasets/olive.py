"""The Italian olive oils on which the published method is demonstrated."""

from importlib.resources import files

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from .._base.arrays import Floats

# Azzalini and Torelli (2007) cluster this many principal components.
_N_COMPONENTS = 5


def load_olive_oil() -> Bunch:
    """Load the fatty-acid composition of 572 Italian olive oils.

    Returns
    -------
    sklearn.utils.Bunch
        data : ndarray of shape (572, 8)
            The acids, in hundredths of a percent.
        target : ndarray of shape (572,)
            The macro-area of origin, as a position in `target_names`.
        feature_names, target_names : list of str
            The eight acids; South, Sardinia and Centre-North.
        frame : DataFrame of shape (572, 10)
            The macro-area, the region (one of nine) and the acids.

    Notes
    -----
    The measurements and the labels are those of Forina, Armanino, Lanteri and Tiscornia (1983),
    as distributed in the table ``oliveoil`` of the R package pdfCluster 1.0-4, which has them from
    V-PARVUS (Forina et al. 2008, University of Genoa).

    Examples
    --------
    >>> oils = load_olive_oil()
    >>> oils.data.shape, oils.target_names
    ((572, 8), ['South', 'Sardinia', 'Centre-North'])
    """
    with files(__package__).joinpath("olive_oil.csv").open() as file:
        frame = pd.read_csv(file)
    for name in ("macro_area", "region"):
        frame[name] = pd.Categorical(frame[name], frame[name].unique())
    acids = frame.select_dtypes("number")
    return Bunch(
        data=acids.to_numpy(np.float64, copy=True),
        target=frame["macro_area"].cat.codes.to_numpy(np.int64, copy=True),
        feature_names=list(acids.columns),
        target_names=list(frame["macro_area"].cat.categories),
        frame=frame,
    )


def olive_oil_components() -> Floats:
    """Return the principal component scores of the olive oils that the papers cluster.

    The acids are shares of a whole, so each becomes minus its log-ratio to oleic acid, after
    adding 1 because some are 0. The seven log-ratios are standardised and then rotated.

    Returns
    -------
    ndarray of shape (572, 5)
        Rows are in the order of `load_olive_oil`. Each component's largest loading is positive.

    Examples
    --------
    >>> olive_oil_components().shape
    (572, 5)
    """
    oils = load_olive_oil()
    logs = np.log1p(oils.data)
    oleic = oils.feature_names.index("oleic")
    ratios = logs[:, [oleic]] - np.delete(logs, oleic, axis=1)
    ratios = (ratios - ratios.mean(axis=0)) / ratios.std(axis=0, ddof=1)
    axes = np.linalg.svd(ratios, full_matrices=False).Vh[:_N_COMPONENTS]
    # The sign of a singular vector varies between LAPACK builds.
    signs = np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1, keepdims=True), axis=1))
    return ratios @ (signs * axes).T
