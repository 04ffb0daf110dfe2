"""Writes the output files so that a failure leaves the old ones intact."""

import argparse
import contextlib
import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from ._request import InputError


def tensor_paths(asked: argparse.Namespace) -> list[Path]:
    width = len(str(asked.ranks - 1))  # pad with zeros, so that the names sort by rank
    return [asked.save_tensors / f"rank{rank:0{width}}.safetensors" for rank in range(asked.ranks)]


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write '{path}': {error.strerror}") from None


def _check_file(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"cannot write '{path}': it is a folder")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"cannot write '{path}': it is read-only")
    with _draft(path, b"\n"):
        pass


def _is_part_of_model(path: Path, model: Path) -> bool:
    """Returns whether `path` is a file in the folder `model` that must not be overwritten.

    An empty file, or the JSON output of an earlier run, may be overwritten.
    """
    if not (path.is_file() and model.is_dir() and path.parent.samefile(model)):
        return False
    with path.open("rb") as file:
        return b"qcoll_format_version" not in file.read(100) and file.tell() > 0


def check(asked: argparse.Namespace) -> None:
    """Checks that the outputs can be written, before the model is run."""
    if folder := asked.save_tensors:
        paths = tensor_paths(asked)
        with _writing(folder):
            if stale := sorted(set(folder.glob("rank*.safetensors")) - set(paths)):
                raise InputError(
                    f"'{stale[0]}' is from a capture with other ranks; choose another folder"
                )
            folder.mkdir(parents=True, exist_ok=True)
            for path in paths:
                _check_file(path)
    if (path := asked.output) and str(path) != "-":
        with _writing(path):
            if not path.parent.is_dir():
                raise InputError(f"cannot write '{path}': there is no folder '{path.parent}'")
            _check_file(path)
            if asked.text and os.path.realpath(path) == os.path.realpath(asked.text):
                raise InputError(f"-o would overwrite the text, '{path}'")
            if _is_part_of_model(path, Path(asked.model)):
                raise InputError(f"-o would overwrite a file of the model, '{path}'")


@contextlib.contextmanager
def _draft(path: Path, contents: bytes) -> Iterator[Path | None]:
    """Writes `contents` to a temporary file beside `path`, and yields the temporary's path.

    Yields None if `path` can only be written in place.
    """
    if path.exists() and not path.is_file():
        yield None
        return
    draft = Path(os.path.realpath(path)).with_name(f".qcoll-{uuid.uuid4().hex}")
    try:
        try:
            with draft.open("xb") as file:
                file.write(contents)
                file.flush()
                os.fsync(file)
        except OSError as error:
            if not path.exists() or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise
        yield draft if draft.exists() else None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _overwrite(path: Path, contents: bytes) -> None:
    """Writes in place to a pipe, a mount point, or a file in a read-only folder."""
    if not path.is_file():
        path.write_bytes(contents)
        return
    with path.open("r+b") as file:  # glibc's fallback for posix_fallocate() needs to read
        old_bytes = path.stat().st_size
        try:  # allocate the space first, so that a full disk cannot destroy the old contents
            os.posix_fallocate(file.fileno(), 0, len(contents))
            os.fsync(file)  # a network file system may report a full disk only here
        except OSError:
            file.truncate(old_bytes)
            raise
        file.write(contents)
        file.truncate()
        os.fsync(file)


def _replace(path: Path, draft: Path) -> bool:
    if path.exists():
        shutil.copymode(path, draft)
    try:
        draft.replace(os.path.realpath(path))
    except OSError:
        if not path.exists():
            raise
        return False
    return True


def write_files(files: dict[Path, bytes]) -> None:
    """Writes a copy of each file before it replaces any, so that a full disk changes nothing.

    A file that can only be written in place may still fail after others were replaced.
    """
    with contextlib.ExitStack() as stack:
        drafts = {}
        for path, contents in files.items():
            with _writing(path):
                drafts[path] = stack.enter_context(_draft(path, contents))
        for path, draft in drafts.items():
            with _writing(path):
                if not (draft and _replace(path, draft)):
                    _overwrite(path, files[path])
