"""The file that -o names, for every command and wherever it may be."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

SWEEP = ["sweep", "--op", "cast", "--elements", "4K", "--repetitions", "3", "--min-time", "0.001"]
TUNE = ["tune", "--elements", "4K", "--workers", "1", "--oversubscribe", "--budget", "0.2"]
ENDLESS = ["--min-time", "3600"]
RESULT = Path(__file__).parent / "compat" / "0.1" / "result.json"
OLD = b"what was there\n"


def is_whole(command, data):
    if command == "sweep":
        return json.loads(data)["context"]["complete"]
    start, end = {
        "tune": (b"qcoll-profile", b"\nend\n"),
        "report": (b"<!DOCTYPE", b"</html>\n"),
        "run": (b"", np.ones(4, np.float32).tobytes()),
    }[command]
    return data.startswith(start) and data.endswith(end) and OLD not in data


@pytest.fixture(params=["sweep", "tune", "report", "run"])
def command(request, qcoll_path, tmp_path, monkeypatch):
    """A quick command line that lacks only its -o."""
    monkeypatch.setenv("QCOLL_PYTHON", sys.executable)
    save_file({"x": np.ones(4, np.float32)}, tmp_path / "x.safetensors")
    words = {
        "sweep": SWEEP,
        "tune": TUNE,
        "report": ["report", RESULT],
        "run": ["run", "--out", "fp32", tmp_path / "x.safetensors"],
    }
    return [qcoll_path, *words[request.param]]


@pytest.fixture
def dead_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def in_own_mounts(script, *words, **options):
    if subprocess.run(["unshare", "-m", "true"], check=False).returncode:
        pytest.skip("cannot make a mount namespace, so mounts were NOT tested")
    command = ["unshare", "-m", "sh", "-ec", script, "sh", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_closed_pipes_cost_nothing(command, dead_pipe, tmp_path):
    subprocess.run([*command, "-o", tmp_path / "a"], stdout=dead_pipe, stderr=dead_pipe, check=True)
    assert is_whole(command[1], (tmp_path / "a").read_bytes())


def test_a_dangling_link_is_followed(command, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "first").symlink_to("sub/second")
    (tmp_path / "sub/second").symlink_to("target")
    subprocess.run([*command, "-o", tmp_path / "first"], capture_output=True, check=True)
    assert (tmp_path / "first").is_symlink()
    assert sorted(os.listdir(tmp_path / "sub")) == ["second", "target"]
    assert is_whole(command[1], (tmp_path / "sub/target").read_bytes())


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/{}"])
def test_a_descriptor_is_added_to_and_gets_nothing_else(command, tmp_path, name):
    (tmp_path / "log").write_bytes(OLD)
    with (tmp_path / "log").open("ab") as log:
        subprocess.run(
            [*command, "-o", name.format(log.fileno())],
            stdout=log if name == "/dev/stdout" else subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[log.fileno()],
            check=True,
        )
    data = (tmp_path / "log").read_bytes()
    assert data.startswith(OLD)
    assert is_whole(command[1], data.removeprefix(OLD))


@pytest.mark.parametrize("folder", ["rw", "ro"])
def test_a_bind_mount_is_written_in_place(command, tmp_path, folder):
    (tmp_path / "inside").mkdir()
    (tmp_path / "inside/a").touch()
    (tmp_path / "host").write_bytes(OLD * 100_000)
    script = f'mount -o bind,{folder} inside inside; mount --bind host inside/a; exec "$@"'
    done = in_own_mounts(script, *command, "-o", "inside/a", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert is_whole(command[1], (tmp_path / "host").read_bytes())
    assert os.listdir(tmp_path / "inside") == ["a"]


@pytest.mark.parametrize(
    "name",
    ["absent/a", "dangling", "loop", ".", "a/", "/dev/full", "/dev/fd/77", "/dev/stdin", "x" * 300],
)
def test_a_bad_place_is_known_before_timing(qcoll_path, tmp_path, name):
    (tmp_path / "dangling").symlink_to("absent/a")
    (tmp_path / "loop").symlink_to("loop")
    with Path(__file__).open() as read_only:
        done = subprocess.run(
            [qcoll_path, *SWEEP, *ENDLESS, "-o", name],
            stdin=read_only,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot write" in done.stderr


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        ("touch a; mount -o bind,ro a a", "Read-only"),
        ("mount -t tmpfs -o size=4k none .; cd $PWD; head -c 4096 /dev/zero >full", "No space"),
    ],
)
def test_a_bad_mount_is_known_before_timing(qcoll_path, tmp_path, setup, cause):
    words = (qcoll_path, *SWEEP, *ENDLESS, "-o", "a")
    done = in_own_mounts(f'{setup}; exec "$@"', *words, cwd=tmp_path, timeout=60)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_a_disk_that_fills_keeps_the_old_file_and_the_new_result(qcoll_path, tmp_path):
    script = 'mount -t tmpfs -o size=8k none .; cd $PWD; echo old >a.json; "$@" || cat a.json'
    words = (qcoll_path, *SWEEP, "--repetitions", "40", "-o", "a.json")
    done = in_own_mounts(script, *words, cwd=tmp_path)
    assert done.stdout.endswith("\nold\n")
    rescued = done.stderr.split("No space left on device; saved to ")[1].split(" instead")[0]
    assert is_whole("sweep", Path(rescued).read_bytes())


@pytest.mark.parametrize("system", ["ramfs", "tmpfs"])  # only the second has fallocate()
def test_a_bind_mount_without_room_keeps_its_contents(qcoll_path, tmp_path, system):
    script = f"""mkdir host inside; touch inside/a; mount -t {system} none host; echo old >host/a
        mount -o bind,ro inside inside; mount --bind host/a inside/a
        prlimit --fsize={6 << 20} "$@" >/dev/null || cat host/a"""
    np.save(tmp_path / "x.npy", np.ones(1 << 21, np.float32))
    words = (qcoll_path, "run", "--out", "fp32", "x.npy", "-o", "inside/a")
    done = in_own_mounts(script, *words, cwd=tmp_path)
    assert (done.stdout, "File too large" in done.stderr) == ("old\n", True)


@pytest.mark.parametrize("name", ["a.json", "-"])
def test_closed_streams_and_a_size_limit_are_errors_of_the_write(qcoll_path, tmp_path, name):
    def restrict():
        os.close(1)
        if name == "a.json":
            resource.setrlimit(resource.RLIMIT_FSIZE, (2100 << 10,) * 2)  # the group takes 2 MiB

    command = [qcoll_path, *SWEEP, "--repetitions", "4000", "--min-time", "1e-6", "-o", name]
    done = subprocess.run(
        command, preexec_fn=restrict, cwd=tmp_path, stderr=subprocess.PIPE, text=True, check=False
    )
    assert (done.returncode, f"cannot write '{name}'" in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


def interrupt(command, number, delay=0.0, **options):
    """Signals the command once it has announced its plan, and gives its exit status."""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            next(line for line in process.stderr if "of memory" in line)
            time.sleep(delay)
            process.send_signal(number)
            process.communicate(timeout=60)
        finally:
            process.kill()
    return process.returncode


@pytest.mark.parametrize("launch", ["threads", "processes"])
def test_an_interrupt_does_not_wait_for_a_long_repetition(qcoll_path, tmp_path, launch):
    (tmp_path / "a").write_bytes(OLD)
    flags = ["--op", "barrier", "--launch", launch, "--oversubscribe", "--late-us", "10000000"]
    command = [qcoll_path, "sweep", *flags, *ENDLESS, "-o", tmp_path / "a"]
    assert interrupt(command, signal.SIGINT, delay=0.3) == 130
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": OLD}


def test_what_was_cut_short_goes_beside_what_is_there(qcoll_path, tmp_path):
    (tmp_path / "a").write_bytes(OLD)
    command = [qcoll_path, *SWEEP, "--repetitions", "100000", "-o", tmp_path / "a"]
    for name in ("a.partial", "a.partial2"):
        for delay in (0.3, 3, 30):  # until a repetition has had time to finish
            if not (tmp_path / name).exists():
                assert interrupt(command, signal.SIGHUP, delay) == 130
        assert json.loads((tmp_path / name).read_text())["benchmarks"]
    assert (tmp_path / "a").read_bytes() == OLD


def test_under_nohup_a_hang_up_changes_nothing(qcoll_path, tmp_path):
    command = ["nohup", qcoll_path, *SWEEP, "--repetitions", "200", "-o", tmp_path / "a"]
    assert interrupt(command, signal.SIGHUP) == 0
    assert is_whole("sweep", (tmp_path / "a").read_bytes())
