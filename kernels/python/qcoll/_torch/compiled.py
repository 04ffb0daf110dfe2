"""Compiles the C++ part of qcoll's torch.distributed backend at first use, and caches it."""

import fcntl
import functools
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from types import ModuleType

import torch

from .. import _native

_SOURCE = Path(_native.__file__).parent / "_torch" / "source"
_MODULE = "qcoll_backend"

_AHEAD = "`python -m qcoll.build` compiles it ahead, as for an image"


def _cached_path() -> Path:
    """Returns the compiled backend's path, which includes a hash of its sources and versions."""
    digest = hashlib.sha256()
    for fact in (torch.version.git_version, sysconfig.get_config_var("SOABI"), _native.version):
        digest.update(f"{fact}\n".encode())
    for source in sorted(_SOURCE.rglob("*.*")):
        digest.update(source.read_bytes())
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "qcoll")
    folder = Path(os.environ.get("QCOLL_CACHE") or usual).absolute()
    return folder / f"backend-{torch.__version__}-{digest.hexdigest()[:16]}.so"


def _command(output: Path) -> list[str]:
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    if not shutil.which(compiler[0]):
        raise RuntimeError(
            f"qcoll's backend needs a C++20 compiler at its first use, and there is no "
            f"'{compiler[0]}': install g++ or set CXX. {_AHEAD}."
        )
    python = Path(sysconfig.get_path("include"))
    if not (python / "Python.h").exists():
        raise RuntimeError(
            f"qcoll's backend needs Python's headers at its first use, and {python} lacks them: "
            f"install python3-dev. {_AHEAD}."
        )
    root = Path(torch.__file__).parent
    headers = python, root / "include", root / "include/torch/csrc/api/include"
    return [
        *compiler,
        *"-std=c++20 -O2 -DNDEBUG -shared -fPIC -fvisibility=hidden".split(),
        f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
        *(f"-isystem{folder}" for folder in headers),
        *(f"-I{_SOURCE}", f"{_SOURCE}/module.cpp", "-o", str(output)),
        *(_native.__file__, f"-L{root}/lib", "-ltorch_python", "-ltorch_cpu", "-lc10"),
    ]


def _compile(path: Path) -> None:
    """Removes the leftovers of killed builds, and compiles. The caller must hold the file lock."""
    for left in path.parent.glob(f"{path.stem}.draft*"):
        shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=f"{path.stem}.draft", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        command = _command(draft)
        print(f"qcoll: compiling the torch backend, once, into {path}", file=sys.stderr, flush=True)
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode:
            errors = [line for line in done.stderr.splitlines() if "error" in line]
            raise RuntimeError(
                f"{command[0]} cannot compile qcoll's backend for torch {torch.__version__}:\n"
                + ("\n".join(errors[:10]) or done.stderr)
            )
        draft.replace(path)


def _build(path: Path) -> None:
    """Compiles under a file lock, so that only one of the ranks that start together does it.

    Linux frees the lock if its holder is killed.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not path.exists():
                _compile(path)
    except OSError as error:
        raise RuntimeError(
            f"cannot compile qcoll's backend into {path.parent}: {error.strerror}; "
            "set QCOLL_CACHE to another folder"
        ) from None


@functools.cache
def load() -> ModuleType:
    if tuple(map(int, torch.__version__.split(".")[:2])) < (2, 14):
        raise RuntimeError(f"qcoll's backend needs torch 2.14 or later, not {torch.__version__}")
    path = _cached_path()
    if not os.path.exists(path):
        _build(path)
    spec = importlib.util.spec_from_file_location(_MODULE, path)
    assert spec and spec.loader
    try:
        module = importlib.util.module_from_spec(spec)
    except ImportError as error:
        raise RuntimeError(f"cannot load {path}; delete it to compile anew: {error}") from None
    spec.loader.exec_module(module)
    return module
