"""One binary serves every CPU."""

import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lsqcore as lq
from lsqcore import _lsqcore
from processes import run, run_code

HERE = Path(__file__).parent
NOT_NUMERICAL = [
    "test_instruction_sets.py",
    "test_runtime.py",
    "test_docs.py",
    "test_dask.py",
    "test_plot.py",
    "test_progress.py",
    "test_limits.py",
]
x86_linux_only = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="needs x86-64 Linux"
)


@pytest.mark.parametrize("isa", ["baseline", "avx2", "avx512"])
def test_the_numerical_tests_pass_on(isa):
    info = lq.build_info()
    if isa not in info["supported_isas"]:
        pytest.skip(f"this CPU cannot run {isa}")
    assert run_code("print(lq.build_info()['isa'])", LSQCORE_ISA=isa) == isa
    if isa != info["isa"]:  # That one is being tested already.
        ignored = [f"--ignore={HERE / name}" for name in NOT_NUMERICAL]
        assert "passed" in run(["-m", "pytest", "-qx", HERE, *ignored], LSQCORE_ISA=isa)


@x86_linux_only
@pytest.mark.skipif(shutil.which("qemu-x86_64") is None, reason="qemu-user is not installed")
@pytest.mark.parametrize(("cpu", "isa"), [("Nehalem", "baseline"), ("Haswell", "avx2")])
def test_older_cpus(cpu, isa):
    code = """
        for shape in [(3000, 60), (9, 12, 5), (5, 40)]:
            a = rng.integers(100, 120, shape).astype("f4")
            a[..., 1] = a[..., 0] if len(shape) == 2 else a[..., 1]
            b = a.sum(-1, keepdims=True)
            x = lq.lstsq(a, b, weights=rng.random(shape[:-1])).x
            assert np.allclose((a * x.mT).sum(-1, keepdims=True), b, rtol=1e-12)
        t = np.arange(2000.0, 2030)
        assert lq.polyfit(t, t**2, 2).coef.tolist() == [0, 0, 1]
        corners = np.array([[0, 0], [1, 0], [0, 1]])
        assert lq.warp([[0.0, 2]], lq.fit_mapping(corners + 0.25, corners, 1))[0, 0] == 0.5
        print(lq.build_info()["isa"])
    """
    # OpenBLAS must pick its kernel for the emulated CPU. Asking for AVX-512 must be harmless.
    launcher = ["qemu-x86_64", "-U", "OPENBLAS_CORETYPE", "-cpu", cpu]
    assert run_code(code, launcher=launcher, LSQCORE_ISA="avx512") == isa


@x86_linux_only
@pytest.mark.skipif(shutil.which("objdump") is None, reason="binutils is not installed")
def test_wide_instructions_stay_in_their_namespace():
    """A shared inline function, emitted with AVX and chosen by the linker, would show up here."""
    command = ["objdump", "-d", "--no-show-raw-insn", _lsqcore.__file__]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    names, bodies = (re.split(r"\n[0-9a-f]+ <(.+)>:\n", listing)[start::2] for start in (1, 2))
    functions = list(zip(names, bodies, strict=True))
    with_avx = [name for name, body in functions if re.search(r"\tv\w+ .*%[xyz]mm", body)]
    with_avx512 = [name for name, body in functions if "%zmm" in body]
    assert with_avx512
    assert [name for name in with_avx if "avx2" not in name and "avx512" not in name] == []
    assert [name for name in with_avx512 if "avx512" not in name] == []
