"""Read the arrays of an older format as those of the present one."""

from collections.abc import Callable

import numpy as np

Reader = Callable[[str], np.ndarray]

# In version 1, a row was background this many kernel widths from its nearest point.
_VERSION_1_REACH = 4.0


def cluster_from_version_1(read: Reader) -> Reader:
    """Version 1 only centred and scaled the numbers, and its kernels sat on the tree's points."""
    n_numeric = len(read("space/numeric"))
    points = read("density/points")
    added = {
        "space/bend": np.zeros(n_numeric),
        "space/usual": np.tile([-np.inf, np.inf], (n_numeric, 1)),
        "space/axes": np.empty((0, 0)),
        "density/centres": points,
        "points/place": points,
        "points/reach": _VERSION_1_REACH * read("density/widths"),
        "summits/point": np.arange(len(points)),
        "summits/values": read("points/values"),
    }
    return lambda name: added[name] if name in added else read(name)
