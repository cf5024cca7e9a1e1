"""The simulation study's script, at a small size."""

import runpy

import numpy as np
import pytest
import xarray as xr
from folders import ROOT

SCRIPT = ROOT / "examples" / "azzalini_simulation.py"


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(SCRIPT))


def test_weights_lower_the_error_for_a_skew_normal(script):
    setting = script["Setting"]("normal_reference", "single", np.inf, "equal", 4, 500)
    classical, _, second, third = script["error_quantiles"](setting, 10, [0])
    assert (second < 0.95 * classical).all()
    assert (second < third).all()


@pytest.mark.parametrize("df", [2.0, np.inf])
def test_tempered_weights_lower_the_default_kdes_error_on_the_grid(script, df):
    setting = script["Setting"]("auto", "single", df, "banded", 4, 500)
    classical, tempered, _, _ = script["error_quantiles"](setting, 5, [0])
    assert tempered[0, 0] < 0.9 * classical[0, 0]


def test_tiny_study_writes_its_results_and_figure(script, tmp_path, monkeypatch):
    figure = tmp_path / "study.png"
    monkeypatch.setattr("sys.argv", ["study", "--tiny", "--n-jobs", "1", "--output", str(figure)])
    script["main"]()
    study = xr.load_dataset(figure.with_suffix(".nc"))
    assert (study.R.notnull() == (study.m < study.d)).all()
    assert figure.read_bytes().startswith(b"\x89PNG")
