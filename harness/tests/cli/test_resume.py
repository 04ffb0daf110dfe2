"""A long sweep survives: it is saved as it goes, can be resumed, and keeps to its planned time."""

import json
import os
import re
import signal
from collections import Counter
from pathlib import Path

import pytest

GRID = ("--op", "all-reduce", "--workers", "1..8", "--chunk", "auto,4K", "--node-pairs")
HOST = {"HWLOC_SYNTHETIC": "pack:2 [numa] core:8 pu:1"}


def load(path):
    return json.loads(path.read_text())


def times(result):
    return [(row["name"], row["real_time"]) for row in result["benchmarks"]]


@pytest.fixture
def killed(made_up):
    """Runs a sweep of some 30 made-up seconds, and kills it after 12."""

    def run(*args):
        env = HOST | {"MADE_UP_KILL_AT": 12}
        made_up("sweep", *GRID, "--repetitions", 120, *args, env=env, status=-signal.SIGKILL)

    return run


def test_a_kill_loses_seconds_and_resume_keeps_the_rest(killed, made_up, tmp_path):
    path = tmp_path / "r.json"
    killed("-o", path)
    before = load(path)
    assert before["context"]["complete"] is False
    assert 25 < min(Counter(name for name, _ in times(before)).values()) < 120
    assert "unfinished" in made_up("show", path).stdout

    assert "there already" in made_up("sweep", "--resume", path, env=HOST).stderr
    after = load(path)
    assert after["context"]["complete"] is True
    assert set(Counter(name for name, _ in times(after)).values()) == {120}
    assert not Counter(times(before)) - Counter(times(after))
    first = after["benchmarks"][:120]
    assert [row["repetition_index"] for row in first] == list(range(120))
    assert list(first[0]) == list(first[-1])
    assert [file.name for file in tmp_path.iterdir()] == ["r.json"]


def test_an_older_result_stays_until_the_new_one_is_whole(killed, made_up, tmp_path):
    path = tmp_path / "r.json"
    path.write_text("older")
    killed("-o", path)
    assert path.read_text() == "older"
    assert times(load(tmp_path / "r.json.partial"))
    (tmp_path / "r.json.partial").unlink()
    made_up("sweep", *GRID, "--repetitions", 60, "-o", path, env=HOST)
    assert [file.name for file in tmp_path.iterdir()] == ["r.json"]


def test_a_sweep_into_a_pipe_waits_in_the_folder_for_results(killed, made_up):
    folder = Path(os.environ["QCOLL_RESULTS"])
    before = set(folder.iterdir())
    whole = made_up("sweep", *GRID, "--repetitions", 60, "-o", "-", env=HOST)
    assert json.loads(whole.stdout)["context"]["complete"]
    assert set(folder.iterdir()) == before
    killed("-o", "-")
    (spare,) = set(folder.iterdir()) - before
    assert times(load(spare))


@pytest.mark.parametrize(
    ("flags", "host", "message"),
    [
        ((), {"HWLOC_SYNTHETIC": "pack:2 [numa] core:8 pu:2"}, "its topology was"),
        (("--seed", 2), HOST, "its seed was 1, and is now 2"),
        (("--chunk", "auto"), HOST, "would lose its row all-reduce"),
        (("--replay", "r.json"), HOST, "not both"),
    ],
)
def test_other_conditions_are_refused(killed, made_up, tmp_path, flags, host, message):
    path = tmp_path / "r.json"
    killed("-o", path)
    saved = path.read_bytes()
    assert message in made_up("sweep", "--resume", path, *flags, env=host, status=2).stderr
    assert path.read_bytes() == saved


def test_a_busy_host_gets_fewer_rounds_unless_they_were_asked_for(made_up, tmp_path):
    def rounds(*flags, busy):
        env = HOST | {"MADE_UP_BUSY": busy}
        done = made_up("sweep", *GRID, *flags, "-o", tmp_path / "r.json", env=env)
        shares = [int(share) for share in re.findall(r"(\d+)% done", done.stderr)]
        assert shares == sorted(shares)
        (count,) = set(Counter(name for name, _ in times(load(tmp_path / "r.json"))).values())
        assert load(tmp_path / "r.json")["context"]["complete"]
        return count, "longer than planned" in done.stderr

    usual, said = rounds(busy=1)
    assert (usual > 30, said) == (True, False)
    assert usual / 5 < rounds(busy=6)[0] < usual / 2
    assert rounds(busy=200) == (5, True)
    assert rounds("--repetitions", 20, busy=200) == (20, False)
