"""Files whose whole numbers a JSON tool has written back as 128.0 or 1.28e2."""

import json
import re
import struct
from pathlib import Path

import pytest

OLD = Path(__file__).parent / "compat" / "0.2"
SPELLINGS = pytest.mark.parametrize("spelling", [r"\1.0", r"\1e0", r"\g<1>00E-2"])


def respelt(text, spelling):
    """Every number of a file but 0 that is digits alone, and not within a string."""
    parts = re.split(r'("(?:[^"\\]|\\.)*")', text)
    parts[::2] = (re.sub(r"(?<=[ \[])([1-9]\d*)(?=[\s,\]}])", spelling, p) for p in parts[::2])
    assert "".join(parts) != text
    return "".join(parts)


@SPELLINGS
@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("result.json", "show {} --csv"),
        ("result.json", "sweep --replay {} --dry-run"),
        ("accuracy.json", "tune --accuracy {} --shape 8x768 --oversubscribe --dry-run"),
    ],
)
def test_a_file_means_the_same(qcoll, tmp_path, name, command, spelling):
    def output_for(text):
        (tmp_path / name).write_text(text)
        return qcoll(*command.format(name).split(), cwd=tmp_path).stdout

    text = (OLD / name).read_text()
    assert output_for(respelt(text, spelling)) == output_for(text)


@pytest.mark.parametrize(("size", "status"), [("1.28e2", 0), ("128.5", 2)])
def test_the_shape_of_a_tensor(qcoll, tmp_path, size, status):
    header = f'{{"x": {{"dtype": "F32", "shape": [2.0, {size}], "data_offsets": [0.0, 1024.0]}}}}'
    path = tmp_path / "x.safetensors"
    path.write_bytes(struct.pack("<Q", len(header)) + header.encode() + bytes(1024))
    done = qcoll("sweep", "--op", "fused", "--data", path, "--dry-run", status=status)
    assert "its shape" in done.stderr if status else "shape:2x128" in done.stdout


def test_a_fraction_is_refused_by_name(qcoll, tmp_path):
    accuracy, result = (json.loads((OLD / f"{n}.json").read_text()) for n in ("accuracy", "result"))
    path = tmp_path / "file.json"
    accuracy["formats"][1]["group"] = 128.5
    path.write_text(json.dumps(accuracy))
    said = qcoll("tune", "--accuracy", path, "--shape", "8x768", "--dry-run", status=2).stderr
    assert "'128.5' is not a valid value for group" in said
    for seed in (1.5, 2.0**60):
        result["context"]["seed"] = seed
        path.write_text(json.dumps(result))
        assert "seed as a whole number" in qcoll("sweep", "--replay", path, status=2).stderr
