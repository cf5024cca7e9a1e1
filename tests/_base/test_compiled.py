"""numba's cache, when compiled functions call across files."""

import os
import subprocess
import sys

import pytest

HELPER = """
from pdfclust._base.compiled import jit

@jit
def helper():
    return {}
"""
CALLER = """
from helper import helper
from pdfclust._base.compiled import jit_calling

@jit_calling(helper)
def caller():
    return helper()

print(caller(), sum(caller.stats.cache_hits.values()))
"""


def test_an_edit_to_a_helper_in_another_file_recompiles_its_caller(tmp_path):
    def run():
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "helper.py").write_text(HELPER.format(1))
    assert run() == ["1", "0"]
    assert run() == ["1", "1"]
    (tmp_path / "helper.py").write_text(HELPER.format(22))
    assert run() == ["22", "0"]


@pytest.mark.skipif(os.name != "posix", reason="limits of POSIX")
def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path):
    def run(value, limit):
        (tmp_path / "helper.py").write_text(HELPER.format(value))
        script = f"import resource as r; r.setrlimit(r.RLIMIT_FSIZE, ({limit}, {limit}))\n"
        command = [sys.executable, "-B", "-c", script + "import helper; print(helper.helper())"]
        return int(subprocess.check_output(command, cwd=tmp_path))

    assert run(1, 10**9) == 1
    assert run(22, 2500) == 22  # room for the index, but not for the code
    assert run(22, 10**9) == 22
