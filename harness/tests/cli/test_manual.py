"""The man page and the bash completion, which both come from --help."""

import re
import subprocess
from pathlib import Path

import pytest

PACKAGING = Path(__file__).resolve().parents[3] / "scripts" / "packaging"
COMPLETE = """
source "$1"; shift
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_qcoll "$1" "${@: -1}" "${@: -2:1}"
echo "${COMPREPLY[@]}"
"""


@pytest.fixture
def complete(qcoll_path):
    def offers(*words):
        command = ["bash", "-c", COMPLETE, "-", PACKAGING / "completion.bash", qcoll_path, *words]
        return subprocess.check_output(command, text=True).split()

    return offers


def test_completion_offers_commands_flags_and_values(complete):
    assert {"sweep", "compare", "tune", "run", "report", "--version"} <= set(complete(""))
    assert complete("sweep", "--repe") == ["--repetitions"]
    assert complete("sweep", "--out", "f") == ["fp32", "fp16", "fp64"]
    assert complete("sweep", "--chunk", "") == ["auto", "dynamic", "upstream"]
    assert complete("sweep", "--op", "copy,bar") == ["copy,barrier"]


def test_a_command_offers_only_what_it_takes(complete):
    assert complete("run", "--op", "b") == ["broadcast"]
    assert complete("tune", "--impl", "") == ["qcoll", "unquantized"]
    assert complete("check", "--pla") == []
    assert complete("topo", "--place", "s") == ["socket", "spread"]


def test_completion_leaves_file_names_to_the_shell(complete):
    assert complete("sweep", "--output", "") == complete("run", "") == complete("no", "-") == []


def test_the_man_page_has_an_entry_for_every_flag(qcoll_path, complete, tmp_path):
    subprocess.run([PACKAGING / "man-page", qcoll_path, tmp_path / "qcoll.1"], check=True)
    page = (tmp_path / "qcoll.1").read_text().replace("\\-", "-")
    parts = re.split(r"\.SH QCOLL (\w+)\n", page.upper())[1:]
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert {name.lower() for name in sections} == set(complete("")) - {"--help", "--version"}
    for name, text in sections.items():
        entries = re.findall(r"\.TP\n\.B\n\\&(?:-., )?(--[\w-]+)", text)
        assert [flag.lower() for flag in entries] == complete(name.lower(), "--")
