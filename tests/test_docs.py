"""The examples, the docstrings and the Python in the manual all run."""

import doctest
import re

import pytest

import lsqcore as lq
from oracles import ROOT
from processes import run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SESSIONS = {
    page.name: re.findall(r"```pycon\n(.*?)```", page.read_text("utf-8"), re.S) for page in PAGES
}
DOCSTRINGS = {name: [getattr(lq, name).__doc__ or ""] for name in lq.__all__}
TEXTS = {name: "\n".join(parts) for name, parts in (SESSIONS | DOCSTRINGS).items()}


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if ">>>" in text])
def test_documented_output(name):
    test = doctest.DocTestParser().get_doctest(TEXTS[name], dict(vars(lq)), name, name, 0)
    assert doctest.DocTestRunner().run(test).failed == 0


def test_diabetes_example():
    output = run([ROOT / "examples" / "diabetes.py"])
    assert "r2 0.5177" in output  # As scikit-learn's LinearRegression gives.
