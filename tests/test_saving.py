"""save and load."""

import gzip
import io
import json
import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lsqcore as lq
from oracles import ROOT
from saved_results import MAKERS, make, readings

FIXTURES = ROOT / "tests" / "fixtures" / "format_1"


def saved(result):
    lq.save(result, file := io.BytesIO())
    return file.getvalue()


def rewritten(data, change):
    entries = dict(np.load(io.BytesIO(data)))
    manifest = json.loads(entries["lsqcore"].tobytes())
    change(manifest, entries)
    entries["lsqcore"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    np.savez(file := io.BytesIO(), **entries)
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("name", MAKERS)
def test_everything_comes_back_to_the_bit(name, tmp_path):
    result = make(name)
    lq.save(result, tmp_path / "módel")
    back = lq.load(str(tmp_path / "módel"))
    assert os.listdir(tmp_path) == ["módel"]
    assert (type(back), repr(back)) == (type(result), repr(result))
    got, want = dict(readings(back)), dict(readings(result))
    assert got.keys() == want.keys()
    for key in want:
        assert_array_equal(got[key], want[key], key, strict=True)
    if hasattr(result, "summary"):
        assert back.summary() == result.summary()


@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("*.npz")))
def test_files_of_format_1_load_whole(name):
    """Beside each file is what was read from its result before saving."""
    got = dict(readings(lq.load(FIXTURES / f"{name}.npz")))
    for key, want in json.loads((FIXTURES / f"{name}.json").read_text()).items():
        if got[key].dtype.kind == "f":
            assert_allclose(got[key], want, rtol=1e-9, atol=1e-11, err_msg=key)
        else:
            assert got[key].tolist() == want, key


def test_any_damage_is_an_error_or_harmless():
    result = make("ols")
    data, rng = saved(result), np.random.default_rng(0)
    for length in range(0, len(data), 97):
        with pytest.raises(ValueError, match="damaged, or was not written by"):
            lq.load(io.BytesIO(data[:length]))
    for place in rng.integers(0, len(data), 400):
        spoilt = bytearray(data)
        spoilt[place] ^= 1 << rng.integers(8)
        try:
            outcome = lq.load(io.BytesIO(spoilt)).summary()
        except ValueError as error:
            outcome = "damaged" if "is damaged" in str(error) else str(error)
        assert outcome in ("damaged", result.summary())


def test_other_files_are_refused():
    data = saved(make("pca"))
    with pytest.raises(ValueError, match=r"format 2, from a newer lsqcore.*upgrade"):
        lq.load(rewritten(data, lambda manifest, _: manifest.update(format=2)))
    with pytest.raises(ValueError, match="have been changed"):
        lq.load(rewritten(data, lambda _, entries: entries.update(a0=entries["a0"] + 1)))
    with pytest.raises(ValueError, match="allow_pickle=False"):
        lq.load(rewritten(data, lambda _, entries: entries.update(a0=np.array([{}]))))
    np.savez(plain := io.BytesIO(), x=1)
    for other in (plain.getvalue(), pickle.dumps(make("pca")), b"x,y\n1,2\n"):
        with pytest.raises(ValueError, match="was not written by"):
            lq.load(io.BytesIO(other))
    with pytest.raises(FileNotFoundError):
        lq.load(FIXTURES / "absent.npz")


@pytest.mark.parametrize(
    "native",
    [
        lambda: make("aliased")._model,
        lambda: make("polyfit")._model,
        lambda: make("robust")._model,
        lambda: make("mapping")._native,
        lambda: make("als")._native,
        lambda: make("pls")._native,
        lambda: make("accumulator")._sums[-1][0],
    ],
)
def test_a_native_model_whose_sizes_disagree_is_refused(native):
    model = native()
    state = model.__getstate__()
    free = {"aliased"} | ({"coefficients", "rss"} if "anchors" in state else set())
    for key, value in state.items():
        if np.ndim(value) == 1 and len(value) > 1 and key not in free and "_norms" not in key:
            with pytest.raises(ValueError, match="do not agree"):
                type(model).__new__(type(model)).__setstate__(state | {key: value[:-1]})


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "fit.npz"
    lq.save(make("ols"), path)
    path.chmod(0o640)
    lq.save(make("pca"), path)
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o640

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space left on device.*fit\.npz"):
        lq.save(make("pls"), path)
    assert isinstance(lq.load(path), lq.SubspaceFit)
    assert os.listdir(tmp_path) == ["fit.npz"]


@pytest.mark.parametrize(("opener", "mode"), [(gzip.open, "wb"), (open, "ab")])
def test_files_that_cannot_seek(opener, mode, tmp_path):
    with opener(tmp_path / "fit", mode) as file:
        lq.save(make("ols"), file)
    with opener(tmp_path / "fit", "rb") as file:
        assert lq.load(file).summary() == make("ols").summary()


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(TypeError, match="holds your function"):
        lq.save(lq.curve_fit(lambda x, a: a * x, [1, 2], [2, 4]), tmp_path / "fit")
    with pytest.raises(TypeError, match="must be a result of lsqcore"):
        lq.save(tmp_path / "fit", make("ols"))
