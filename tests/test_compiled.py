"""numba's cache, when compiled functions call across files."""

import subprocess
import sys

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
