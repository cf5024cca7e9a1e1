"""The two directions of a space in which its clusters overlap least."""

import numpy as np
from scipy.optimize import minimize

from .._base.arrays import Floats, Ints

# Two means count as half hidden by each other at about this many deviations apart.
_HIDDEN = 2.5
# The plane is fitted to this many clusters, the largest.
_MOST_CLUSTERS = 150
_MOST_STEPS = 60
# The share of the mean variance that is added to each, or a flat direction would look decisive.
_SHRINKAGE = 0.1


def best_plane(points: Floats, labels: Ints) -> Floats:
    """A linear map to two coordinates, of shape (axes, 2), for points in three or more.

    Fisher's discriminants favour the clusters that are far apart already. So they are only the
    start of a search, which turns the plane to part those that hide each other.
    """
    points = points[labels >= 0]
    labels = labels[labels >= 0]
    _, cluster, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.transpose([np.bincount(cluster, axis) / sizes for axis in points.T])
    residuals = points - means[cluster]
    variances, directions = np.linalg.eigh(residuals.T @ residuals / len(points))
    if len(sizes) == 1:
        return directions[:, [-1, -2]]
    rounding = directions / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-12)
    means = means[np.argsort(-sizes, kind="stable")[:_MOST_CLUSTERS]] @ rounding
    means -= means.mean(axis=0)
    # The widest axis fills the plane where the means lie on a line.
    widest = np.eye(len(variances))[-1] * 1e-3
    start = np.linalg.svd(np.vstack([means, widest]), full_matrices=False)[2][:2].T
    if len(means) <= 3:
        return rounding @ start
    options = {"maxiter": _MOST_STEPS}
    found = minimize(_hiding, start.ravel(), (means,), "L-BFGS-B", jac=True, options=options)
    return rounding @ np.linalg.qr(found.x.reshape(-1, 2))[0]


def _hiding(flat: Floats, means: Floats) -> tuple[float, Floats]:
    """How much the means hide each other in the plane of these vectors, and the gradient."""
    plane, triangle = np.linalg.qr(flat.reshape(-1, 2))
    places = means @ plane
    gaps = places[:, None] - places
    hidden = 1 / (1 + (gaps**2).sum(axis=2) / _HIDDEN**2)
    gradient = means.T @ np.einsum("ij,ijk->ik", hidden**2, gaps) * (-4 / _HIDDEN**2)
    gradient -= plane @ (plane.T @ gradient)
    return hidden.sum() - len(means), (gradient @ np.linalg.inv(triangle).T).ravel()
