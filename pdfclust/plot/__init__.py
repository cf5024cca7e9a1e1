"""Pictures of a clustering, and an HTML report. The only importer of matplotlib."""

from .levels import tree
from .page import report
from .strengths import mode_strengths

__all__ = ["mode_strengths", "report", "tree"]
