"""scripts/bench with the real qcoll, but with nothing built or installed, and no model."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
SETUP = """
say() { echo "$*" >&2; }
need_to_build() { :; }
configure() { :; }
build() { :; }
need_python() { :; }
need_torch() { :; }
install_package() { :; }
python() { say "cannot load the model" && return 2; }
"""


@pytest.fixture
def refusal(qcoll_path, tmp_path):
    (tmp_path / "setup").mkdir()
    (tmp_path / "qcoll").symlink_to(qcoll_path)
    (tmp_path / "setup/setup.sh").write_text(f"root='{ROOT}' build_dir=.{SETUP}")
    script = shutil.copy(ROOT / "scripts/bench", tmp_path)

    def said(*flags, status=2):
        command = [script, "--oversubscribe", "-o", "r.json", *flags]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == status
        return done.stderr

    return said


def test_a_failed_evaluation_keeps_the_previous_tensors(refusal, tmp_path):
    old = tmp_path / "r-tensors/rank0.safetensors"
    old.parent.mkdir()
    old.write_text("old")
    assert "cannot load" in refusal("--model", "absent", "--max-kl", "0.01", "--min-snr", "-5")
    assert old.read_text() == "old"
    assert list(tmp_path.glob("r-*")) == [old.parent]


@pytest.mark.parametrize("flags", ["--model absent --max-kl abc", "--min-snr abc"])
def test_a_bad_bound_is_refused_before_any_work(refusal, tmp_path, flags):
    assert "'abc' is not a number" in refusal(*flags.split())
    assert not list(tmp_path.glob("r*"))


def test_a_sweep_with_a_failed_case_has_a_report(refusal, tmp_path):
    pytest.importorskip("matplotlib")
    source = (ROOT / "kernels/examples/my_kernel.c").read_text()
    command = ["cc", "-shared", "-fPIC", "-I", ROOT / "kernels/include", "-o", tmp_path / "k.so"]
    broken = source.replace("sum_blocks(call, done, 1, 1);", "__builtin_trap();")
    subprocess.run([*command, "-xc", "-"], input=broken, text=True, check=True)
    refusal("--impl", "qcoll,./k.so", "--elements", "1K", "--repetitions", "1", status=1)
    assert "could not time 1 case" in (tmp_path / "r.html").read_text()
