"""The examples, the docstrings and the Python in the manual all run."""

import doctest
import re
import runpy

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
    text = TEXTS[name]
    if name in SESSIONS:  # The manual shows blank lines of output as they are.
        text = re.sub(r"\n\n(?!>>>)", "\n<BLANKLINE>\n", text)
    test = doctest.DocTestParser().get_doctest(
        text, {key: getattr(lq, key) for key in lq.__all__}, name, name, 0
    )
    assert doctest.DocTestRunner().run(test).failed == 0


def test_type_checkers_see_the_names_that_load_lazily():
    declared = re.findall(r"(\w+) as \1\b", (ROOT / "python/lsqcore/__init__.py").read_text())
    assert sorted(declared) == lq.__all__
    classes = [value for value in map(lq.__getattr__, lq._HOMES) if isinstance(value, type)]
    assert {cls.__module__ for cls in classes} == {"lsqcore"}


def test_the_reference_is_current():
    made = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))
    assert made["PAGE"].read_text("utf-8") == made["reference"](), "run docs/make_reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_diabetes_example():
    output = run([ROOT / "examples" / "diabetes.py"])
    assert "r2 0.5177" in output  # As scikit-learn's LinearRegression gives.


def test_robust_line_example(tmp_path):
    output = run([ROOT / "examples" / "robust_line.py", tmp_path / "line.png"])
    assert "one step at cutoff 3: y = 0.614 + 0.947 x" in output
    assert (tmp_path / "line.png").stat().st_size > 10_000


def test_sinusoids_example(tmp_path):
    lines = run([ROOT / "examples" / "sinusoids.py", tmp_path / "waves.png"]).splitlines()
    plain, robust = (float(line.split()[1]) for line in lines[:2])
    assert robust < 0.05 < 0.2 < plain


def test_rectify_map_example(tmp_path):
    lines = run([ROOT / "examples" / "rectify_map.py", tmp_path / "map.png"]).splitlines()
    assert [line.split()[0] for line in lines if line.endswith("outlier")] == ["7"]
    assert (tmp_path / "map.png").stat().st_size > 10_000


def test_low_rank_example(tmp_path):
    lines = run([ROOT / "examples" / "low_rank.py", tmp_path / "rank.png"]).splitlines()
    assert len({line.split()[1] for line in lines[:3]}) == 1
    assert "Elbow at k = 3" in lines


def test_bands_example(tmp_path):
    assert "100.00%" in run([ROOT / "examples" / "bands.py", tmp_path / "bands.png"])
    assert (tmp_path / "bands.png").stat().st_size > 10_000


def test_spectra_example(tmp_path):
    lines = run([ROOT / "examples" / "spectra.py", tmp_path / "spectra.png"]).splitlines()
    pls, pcr = (float(line.split()[2]) for line in lines)
    assert pls > 0.8 > pcr


def test_surface_example(tmp_path):
    output = run([ROOT / "examples" / "surface.py", tmp_path / "surface.png"])
    rows = [line.split() for line in output.splitlines()[3:5]]
    assert rows[0][2] == rows[1][2]  # Our r2 at both scales.
    assert all(float(row[3]) < float(row[2]) for row in rows)
