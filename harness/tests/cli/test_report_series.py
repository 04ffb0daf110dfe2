"""qcoll report on many results: a rack, or one host's history."""

import random
import re

import pytest

X = "\N{MULTIPLICATION SIGN}"
NAMES = [f"{op}/impl:qcoll/elements:{1024 << n}" for op in ("copy", "cast") for n in range(8)]


@pytest.fixture
def run(result):
    """Writes one result. Besides its repetitions' noise, each row differs from run to run."""
    noise = random.Random(1)

    def write(factor_of=lambda _: 1, scatter=0.01, **context):
        rows = [
            {"name": name, "wrong": 0, "real_time": ns * noise.lognormvariate(0, 0.01)}
            for name in NAMES
            for ns in [1000 * factor_of(name) * noise.lognormvariate(0, scatter)]
            for _ in range(5)
        ]
        return result(rows, **context)

    return write


def test_a_rack_names_its_slow_hosts_first_and_on_what(run, report):
    factors = {
        7: lambda _: 1.3,
        11: lambda name: 1.15 if name.startswith("cast") else 1,
        23: lambda name: 2 if name == NAMES[3] else 1,
        30: lambda _: 0.7,
    }
    paths = [run(factors.get(n, lambda _: 1), host_name=f"h{n}") for n in range(40)]
    text = report(*paths)
    assert re.search(r"qcoll report\n.*\n3 of 40 hosts are slower than the median\n", text)
    named = dict(re.findall(r"(?m)^(h\d+)\n: (.*)", text))
    assert list(named) == ["h23", "h7", "h11"]
    assert re.fullmatch(rf"cast takes 1.1\d{X} as long.", named["h11"])
    assert named["h7"].count("as long") == 2
    assert re.search(rf"Worst, at [12].\d\d{X}: {NAMES[3].replace('/', ' / ')}", text)


@pytest.mark.parametrize(("hosts", "scatter"), [(3, 0.01), (5, 0.04), (200, 0.08)])
def test_scatter_alone_names_no_host(run, report, hosts, scatter):
    paths = [run(scatter=scatter, host_name=f"h{n}") for n in range(hosts)]
    assert f"None of {hosts} hosts is slower" in report(*paths)


def test_a_host_with_wrong_rows_is_named(run, result, report):
    rows = [{"name": name, "real_time": 1000, "wrong": name == NAMES[0]} for name in NAMES]
    wrong = result([row | {"wrong": int(row["wrong"])} for row in rows], host_name="<b>bad")
    assert "<b>bad\n: 1 row wrong or failed." in report(wrong, *(run(host_name=n) for n in "abc"))


@pytest.mark.parametrize("containers", [False, True])
def test_a_history_marks_where_each_step_began(run, report, tmp_path, containers):
    def factor(n, name):
        lasting = 1.25 if name.startswith("cast") and n >= 12 else 1
        mended = 1.5 if name == NAMES[0] and 5 <= n < 20 else 1
        return lasting * mended * (2 if n == 25 else 1)

    paths = [
        run(
            lambda name, n=n: factor(n, name),
            build=f"c0ffee{n:02}0000, GNU",
            date=f"2026-03-{n + 1:02}T10:00:00+01:00",
            host_name=f"pod{n * containers}",
        )
        for n in range(30)
    ]
    random.Random(2).shuffle(paths)
    text = report(*paths)
    assert "9 rows took a step in 30 results" in text
    assert re.findall(
        r"From c0ffee(\d\d) \(2026-03-\d\d\)\n: (\d) rows? became \S+ (\w+)", text
    ) == [
        ("12", "8", "slower"),
        ("05", "1", "slower"),
        ("20", "1", "faster"),
    ]
    assert (tmp_path / "report.html").read_text().count('class="spark"') == len(NAMES)


def test_noise_is_no_step_and_dates_stand_in_for_commits(run, report):
    paths = [run(scatter=0.06, date=f"2026-03-{n + 1:02}") for n in range(25)]
    text = report(*paths)
    assert "No row took a step in 25 results on a" in text
    assert "2026-03-01 to 2026-03-25" in text


def test_other_cpus_and_other_sweeps_stand_side_by_side(qcoll, run, result, report):
    assert "Side by side" in report(run(), run(cpu="Beta"), run(cpu="Gamma"))
    paths = [result([{"name": f"BM_{n}", "real_time": 5}]) for n in range(17)]
    assert "median" not in report(*paths[:3])
    assert "up to 16 different sweeps" in qcoll("report", *paths, status=2).stderr
