"""What the clusters are, and how far to trust them."""

from .borders import valleys
from .overview import summary
from .profiles import profile
from .resampling import Stability, stability
from .scoring import valley_score
from .silhouette import density_silhouette

__all__ = [
    "Stability",
    "density_silhouette",
    "profile",
    "stability",
    "summary",
    "valley_score",
    "valleys",
]
