"""qcoll.evaluate writes its files whole, wherever they are, and keeps the old ones if it cannot."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from qcoll.evaluate._files import write_files
from qcoll.evaluate._request import parse
from tiny_models import evaluate

WRITE = """
import sys, pathlib
from qcoll.evaluate._files import write_files
write_files({pathlib.Path(name): b"n" * int(sys.argv[1]) for name in sys.argv[2:]})
"""


def with_mounts(folder, script):
    """Runs a shell script in which `write BYTES FILE...` writes files, and `disk` holds 64 KiB."""
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("cannot make a mount namespace")
    start = """
        python=$0 program=$1
        write() { "$python" -c "$program" "$@"; }
        mkdir disk && mount -t tmpfs -o size=64k none disk
    """
    command = [*unshare, start + script, sys.executable, WRITE]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("folder_options", ["rw", "ro"])
def test_a_bind_mount_is_written_in_place(folder_options, tmp_path):
    (tmp_path / "host").write_text("longer than the new")
    script = f"""
        touch disk/file && mount -o remount,bind,{folder_options} disk
        mount --bind host disk/file && write 3 disk/file; ls -A disk
    """
    assert with_mounts(tmp_path, script).stdout == "file\n"
    assert (tmp_path / "host").read_text() == "nnn"


def test_a_bind_mount_is_written_where_fallocate_is_missing(tmp_path):
    script = """
        mkdir ram; mount -t ramfs none ram; echo longer than the new >ram/a
        touch mounted; mount --bind ram/a mounted; write 3 mounted; cat mounted
    """
    assert with_mounts(tmp_path, script).stdout == "nnn"


@pytest.mark.parametrize("files", ["100000 disk/a", "100000 mounted", "40000 disk/a disk/b"])
def test_a_full_disk_leaves_the_old_files(files, tmp_path):
    script = f"""
        echo old | tee disk/a >disk/b; touch mounted; mount --bind disk/a mounted
        write {files}; cat disk/a disk/b; ls -A disk
    """
    done = with_mounts(tmp_path, script)
    assert "No space left" in done.stderr
    assert done.stdout == "old\nold\na\nb\n"


def test_a_full_disk_is_refused_before_the_model_loads(tmp_path):
    script = 'cat /dev/zero >disk/filler; "$python" -m qcoll.evaluate model -o disk/a.json'
    done = with_mounts(tmp_path, script)
    assert done.returncode == 2
    assert done.stderr.endswith("evaluate: cannot write 'disk/a.json': No space left on device\n")


def test_links_modes_and_neighbours_stay(tmp_path):
    file, link, neighbour = (tmp_path / name for name in ("a", "link", "a.partial"))
    neighbour.write_text("the user's")
    file.touch(0o600)
    link.symlink_to(file)
    write_files({link: b"new"})
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o600)
    assert link.is_symlink()
    assert neighbour.read_text() == "the user's"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_pipe_is_written_to():
    source, sink = os.pipe()
    write_files({Path(f"/dev/fd/{sink}"): b"new"})
    os.close(sink)
    with open(source) as pipe:
        assert pipe.read() == "new"


def test_standard_output_is_added_to_under_any_name():
    assert str(parse(["model", "-o", "/dev/stdout"]).output) == "-"


def test_a_folder_for_tensors_is_checked_before_the_model_loads(tmp_path, capsys):
    (tmp_path / "rank5.safetensors").touch()
    assert evaluate("model", "--save-tensors", tmp_path) == 2
    assert "other ranks" in capsys.readouterr().err
    assert evaluate("model", "--save-tensors", tmp_path / "rank5.safetensors") == 2
    assert "cannot write" in capsys.readouterr().err


def test_the_models_own_files_are_not_overwritten(tmp_path, capsys):
    (config := tmp_path / "config.json").write_text("{}")
    assert evaluate(tmp_path, "-o", config) == 2
    assert "a file of the model" in capsys.readouterr().err
    assert config.read_text() == "{}"
