"""The Python code of the README and the manual runs, page by page."""

import re

import matplotlib.pyplot as plt
import pytest
from folders import ROOT

CODE = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))
}


@pytest.mark.parametrize("page", CODE)
def test_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {"__name__": "__main__"}
    for block in CODE[page]:
        exec(compile(block, page, "exec"), names)
    plt.close("all")
