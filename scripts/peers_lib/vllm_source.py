"""Fetches vLLM's CPU sources from its source package, since the wheels are built for GPUs."""

import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from .catalog import CannotRunError

VERSION = "0.36.0"
SHA256 = "bed160ade6d9683b1001be352e5c8f23a32173185044aca96a8d0f23223f369a"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "qcoll").resolve()
SOURCE = CACHE / f"vllm-{VERSION}"


def download(folder: Path) -> Path:
    """Downloads vLLM's source package. pip runs its setup.py, but only after checking SHA256."""
    wanted = folder / "requirements.txt"
    wanted.write_text(f"vllm=={VERSION} --hash=sha256:{SHA256}\n")
    only_source = ["--no-deps", "--no-binary=vllm", "--no-build-isolation"]
    done = subprocess.run(
        [sys.executable, "-m", "pip", "download", *only_source, "-r", wanted, "-d", folder],
        env=os.environ | {"VLLM_TARGET_DEVICE": "empty", "VLLM_VERSION_OVERRIDE": VERSION},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        lines = done.stderr.strip().splitlines() or ["no message"]
        cause = next((line for line in lines if "Error: " in line or "ERROR: " in line), lines[-1])
        raise CannotRunError(f"pip cannot fetch its source: {cause.strip()}")
    return folder / f"vllm-{VERSION}.tar.gz"


def fetch_source() -> None:
    """Unpacks the package's csrc/ as SOURCE, unless that exists already."""
    if SOURCE.exists():
        return
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        with tarfile.open(download(Path(folder))) as package:
            inside = f"vllm-{VERSION}/csrc"
            for member in package:
                if member.name.startswith(f"{inside}/") and (file := package.extractfile(member)):
                    path = Path(folder, member.name)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(file.read())
        Path(folder, inside).rename(SOURCE)
