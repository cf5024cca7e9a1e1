"""The order of imports between folders, and what importing the package costs."""

import ast
import os
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import pdfclust

PACKAGE = Path(pdfclust.__file__).parent
ORDER = "_base datasets loglinear density mixed cluster diagnostics plot io cli".split()  # noqa: SIM905
SOURCES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


def imported_names(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_a_folder_imports_only_from_those_before_it(path):
    own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
    for name in imported_names(path):
        top, *rest = name.split(".")
        if top == "pdfclust" and own != "cli":
            assert rest[0] in ORDER[: ORDER.index(own) + 1], name
        if top == "sklearn" or (top == "pdfclust" and own == "cli"):
            assert not any(part.startswith("_") and part != "__version__" for part in rest), name
        assert top != "matplotlib" or own == "plot", name


def run(script, **environment):
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


FIT = """
import sys, numpy, pdfclust
assert "numba" not in sys.modules
X = numpy.random.default_rng(0).normal(size=(400, 3)) + 9 * (numpy.arange(400) % 2)[:, None]
print(pdfclust.PDFCluster().fit(X).n_clusters_)
"""


def test_a_fit_loads_no_slow_library():
    loaded = run(FIT + "print(*sys.modules)")
    assert not {"statsmodels", "xarray", "matplotlib", "networkx", "dask"} & set(loaded)


def test_works_where_no_cache_can_be_written():
    # With only a locator that never applies, numba finds no place, as in a read-only install.
    nowhere = "from numba.core import caching; caching.CacheImpl._locator_classes = []\n"
    script = nowhere + FIT.replace('assert "numba" not in sys.modules', "")
    script += "print(pdfclust._base.kdtree._search.stats.cache_path)"
    assert run(script, NUMBA_OPT="0") == ["2", "None"]  # unoptimised code compiles sooner


def test_every_public_name_loads():
    for name in pdfclust.__all__:
        assert getattr(pdfclust, name).__doc__
