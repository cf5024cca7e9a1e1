"""Pictures of a clustering, and an HTML report. The only importer of matplotlib."""

from .counts import cells
from .densities import density
from .gaps import valleys
from .levels import mode_function, tree
from .maps import cluster_map
from .page import report
from .rows import pairs
from .silhouettes import silhouette
from .strengths import mode_strengths

__all__ = [
    "cells",
    "cluster_map",
    "density",
    "mode_function",
    "mode_strengths",
    "pairs",
    "report",
    "silhouette",
    "tree",
    "valleys",
]
