"""qcoll report on made-up results, whose findings are known beforehand."""

import itertools
import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
PYTHON = {"QCOLL_PYTHON": sys.executable}
X = "\N{MULTIPLICATION SIGN}"
INT8 = "format:int8/scale:pt/group:128"
BOUND = ("--min-snr", 30)
STAY = "Do not quantize: send bf16"
NOISE = "Cannot tell whether quantizing pays"
UNKNOWN = "Accuracy is unknown, so no format is advised"
UNMEASURED = "Whether quantizing pays was not measured"
DIVERGENCES = {"int8/pt/32": 8e-4, "int8/pt/128": 3e-3, "e4m3/mx/32": 2e-3, "e2m1/mx/32": 0.12}


def rows(name, ns, repetitions=5, spread=0.01, **counters):
    return [
        {
            "name": name,
            "run_type": "iteration",
            "time_unit": "ns",
            "wrong": 0,
            **counters,
            "real_time": ns * (1 + spread * (at - repetitions // 2)),
        }
        for at in range(repetitions)
    ]


def fused(impl="qcoll", elements=65536, more=""):
    return f"fused/impl:{impl}/{INT8}/out:bf16/elements:{elements}/ranks:2{more}"


def all_reduce(impl, more=""):
    format = f"/{INT8}" if impl == "qcoll" else ""
    return f"all-reduce/impl:{impl}/in:bf16{format}/out:bf16/elements:1048576/ranks:2{more}"


def quantizing(ns, **counters):
    return rows(
        all_reduce("qcoll"), ns, sent_bytes=1e6, snr_db=43.0, bf16_snr_db=55.5, **counters
    ) + rows(all_reduce("unquantized"), 400_000, sent_bytes=2e6, **counters)


def test_gains_and_the_roofline(result, report):
    caches = [{"type": "Data", "level": 1, "size": 32768}]
    kernels = [
        row
        for size in (1024, 65536)
        for impl, ns in (("qcoll", 1000), ("plain", 2500), ("roofline", 800))
        for row in rows(fused(impl, size), ns, bytes_per_second=4e9 * size / ns)
    ]
    text = report(result(kernels + quantizing(500_000), caches=caches))
    assert f"fused runs at 2.50{X} the speed of plain" in text
    assert "fused reaches 80% of the roofline's speed at 64K elements" in text
    assert "It is bound by memory." in text and "What bounds each case" in text
    assert f"gains 5%: int8/pt, group 128 takes 1.25{X} the time of bf16" in text
    assert "\nL1 32K\n" in text


def test_one_host_says_nothing_of_many_but_how_to_measure_them(result, report):
    text = report(result(quantizing(500_000)))
    assert "Does quantizing pay across hosts?\nNot measured" in text
    (command,) = re.findall(r"(?m)^mpirun .*", text)
    assert command.partition(" -o ")[0] in (ROOT / "docs/hosts.md").read_text()
    assert not re.search("bit/s|link|per.host", text, re.IGNORECASE)


def test_codes_do_not_tell_whether_quantizing_pays(result, report):
    from_codes = rows(all_reduce("qcoll").replace("/in:bf16", ""), 1)
    text = report(result(from_codes + rows(all_reduce("unquantized"), 2)))
    assert "Sweep an all-reduce with --in bf16" in text


def per_host(benchmarks):
    return [
        row | {"name": row["name"].replace("/out:bf16", "/out:bf16/sum:per-host")}
        for row in benchmarks
    ]


def test_per_host_sums_stand_apart_from_exact_ones(result, report, accuracy):
    exact = quantizing(500_000, hosts=2, host_sent_bytes=4 << 20)
    both = exact + per_host(quantizing(125_000, hosts=2, host_sent_bytes=1 << 20))
    path = result([row | {"name": row["name"] + "/launch:mpi"} for row in both])
    text = report(path, *BOUND)
    assert answers(text) == [STAY, "Send int8/pt, group 128"]
    cards = text[: text.index("Format by format")].split("\nPrefill\n")[1:]
    for words in ("do not have the bits", ".sum = QC_SUM_PER_HOST", 'sum="per-host"'):
        assert [words in card for card in cards] == [False, True]
    assert re.search(f"across 2 hosts\\?\n.*: {STAY}", text)
    assert re.search("across 2 hosts with per-host sums\\?\n.*: Send int8", text)
    assert f"4.00{X} the speed of exact sums: faster. At 1M elements, a host sends 1.00" in text
    said = "Accuracy is for exact sums, but times are for per-host sums on 2 hosts."
    assert report(path, "--accuracy", accuracy()).count(said) == 1
    text = report(path, "--accuracy", accuracy(sum="per-host", hosts=2))
    assert text.count("Accuracy is for per-host sums on 2 hosts, but times are for exact") == 1
    assert said not in text


def test_a_format_that_one_host_did_not_use_is_no_evidence(result, report):
    text = report(result(per_host(quantizing(200_000))))
    assert "On one host, sum=per-host quantizes nothing" in text
    assert not answers(text)


def test_across_hosts_the_verdict_is_measured(result, report):
    text = report(result(quantizing(220_000, hosts=2)), *BOUND)
    assert re.search("across 2 hosts\\?\n.*: Send int8", text)
    assert "mpirun" not in text


@pytest.mark.parametrize("noise", [{"spread": 0.2}, {"repetitions": 1}])
def test_noise_is_not_a_verdict(result, report, noise):
    text = report(result(quantizing(500_000, **noise)))
    assert answers(text) == [NOISE]
    assert f"At 1M elements: {NOISE}." in text
    assert "Do not quantize" not in text


def test_only_like_is_compared_with_like(result, report):
    text = report(
        result(
            rows(all_reduce("qcoll", "/cache:cold"), 1)
            + rows(all_reduce("unquantized"), 2)
            + rows(fused(), 1, wrong=3)
            + rows(fused("plain"), 2),
            complete=False,
        )
    )
    assert "Does quantizing pay?\nNot measured" in text
    assert "the speed of plain" not in text
    assert "1 case gave wrong results" in text
    assert "stopped early" in text


def test_a_row_has_the_baseline_of_its_own_conditions(result, report):
    huge = "/huge-pages:on"
    text = report(
        result(
            rows(all_reduce("qcoll", huge), 1000)
            + rows(all_reduce("reference"), 2000)
            + rows(all_reduce("reference", huge), 4000)
            + rows(all_reduce("gloo"), 9000)
        )
    )
    assert f"runs at 4.00{X} the speed of reference" in text
    assert "the speed of gloo" not in text


@pytest.mark.parametrize(("auto_ns", "gain"), [(1000, "3.00"), (None, "6.00")])
def test_qcolls_own_tuning_meets_the_baselines_fastest(result, report, auto_ns, gain):
    times = {
        ("qcoll", "auto"): auto_ns,
        ("qcoll", 1024): 500,
        ("qcoll", 2048): 800,
        ("plain", "auto"): 9000,
        ("plain", 4096): 3000,
    }
    benchmarks = [
        row
        for (impl, chunk), ns in times.items()
        if ns
        for row in rows(fused(impl, more=f"/chunk:{chunk}"), ns)
    ]
    assert f"fused runs at {gain}{X} the speed of plain: faster." in report(result(benchmarks))


def quantizing_table(text):
    """The report's outcome and time against unquantized, job by job."""
    return re.findall(rf"\nint8/pt, group 128\n([a-z ,]+)\n(?:.*\n){{4}}(\S+){X}", text)


def assert_same_answers(shown, compared):
    for (outcome, ratio), row in zip(shown, compared, strict=True):
        assert float(ratio) == pytest.approx(row["ratio"], rel=0.006, abs=0.0051)
        if row["verdict"] == "faster":
            assert outcome == "faster, but no bound given"
        else:
            may_gain = row["verdict"] == "inconclusive" and row["ratio_low"] <= 1 / 1.05
            assert outcome == ("cannot tell" if may_gain else "no gain")


def test_ratios_and_verdicts_are_those_of_compare(qcoll, result, report):
    generator = random.Random(1)
    rounds = [generator.lognormvariate(0, 0.1) for _ in range(12)]
    path = result(
        [
            row | {"real_time": ns * slowness * generator.lognormvariate(0, 0.02)}
            for at in range(24)
            for impl, ns in (("qcoll", 880 + 10 * at), ("unquantized", 1000))
            for slowness in rounds
            for row in rows(all_reduce(impl, f"/misalign:{at}"), 1, repetitions=1)
        ]
    )
    compared = json.loads(qcoll("compare", path, "--against=impl=unquantized", "--json").stdout)
    assert len({row["verdict"] for row in compared["rows"]}) == 4
    *others, lead = compared["rows"]
    assert_same_answers(quantizing_table(report(path)), [lead, *others])


def way(sent, ns, shape="8x576", more="", ranks=4, **counters):
    """`sent` is such as "int8/pt/128", or "bf16"."""
    impl, bytes_per_element = "impl:unquantized/in:bf16", 2
    if sent != "bf16":
        impl = "impl:qcoll/in:bf16/format:{}/scale:{}/group:{}".format(*sent.split("/"))
        bytes_per_element = 1
    if "/mx/" not in sent:
        more = more.replace("/mx-rule:floor", "")
    name = f"all-reduce/{impl}/out:bf16/shape:{shape}/ranks:{ranks}{more}"
    return rows(name, ns, **{"sent_bytes": 1e4 * bytes_per_element, "snr_db": 40, **counters})


def ways(times, **common):
    return [row for sent, ns in times.items() for row in way(sent, ns, **common)]


@pytest.fixture
def accuracy(tmp_path):
    def write(model="some/model", **more):
        formats = [{"format": "bf16", "scale": None, "group": None, "kl_divergence": 4e-5}]
        for sent, kl in DIVERGENCES.items():
            codes, scale, group = sent.split("/")
            row = {"format": codes, "scale": scale, "group": int(group), "kl_divergence": kl}
            formats.append(row | {"kl_standard_error": kl / 10})
        head = {"qcoll_format_version": 1, "kind": "accuracy", "model": model, "ranks": 4}
        sizes = {"tokens": 768, "hidden_size": 576, "layers": 60, "perplexity": 29.4}
        path = tmp_path / "accuracy.json"
        path.write_text(json.dumps(head | sizes | more | {"formats": formats}))
        return path

    return write


def answers(text):
    return re.findall(f"(?m)^(?:Send .*|{STAY}|{NOISE}|{UNKNOWN}|{UNMEASURED})$", text)


def test_a_page_names_no_home_folder(result, report, accuracy):
    old = {"command": ["/home/ada/qcoll", "sweep"], "profile": "/home/ada/my.profile"}
    path = result(ways({"bf16": 1000, "int8/pt/32": 1400}), **old)
    text = report(path, "--accuracy", accuracy("/home/ada/my-model"))
    assert "/ada/" not in text
    for name in ("qcoll sweep", "my.profile", "my-model"):
        assert f"/home/.../{name}" in text


def test_each_size_class_has_its_answer(result, report, accuracy):
    decode = {"bf16": 1000, "int8/pt/32": 1400, "int8/pt/128": 1500, "e4m3/mx/32": 1600}
    prefill = {"bf16": 9000, "int8/pt/128": 5000, "e4m3/mx/32": 5020, "e2m1/mx/32": 3000}
    flags = ("--accuracy", accuracy(), "--max-kl", 0.01)
    text = report(result(ways(decode) + ways(prefill, shape="512x576")), *flags)
    assert answers(text) == [STAY, "Send e4m3/mx, group 32"]
    assert f"gains 5%: int8/pt, group 32 takes 1.40{X}" in text
    assert "mx. The most accurate pt format, int8/pt, group 128, has KL divergence 0.003" in text
    assert f"\n8{X}576\n" in text  # on an axis
    for absent in ("times are for", "noisy", "roofline", "4.5K"):
        assert absent not in text


@pytest.mark.parametrize(
    ("flags", "answer", "words"),
    [
        ((), "Send int8/pt, group 32", "KL divergence of at most 0.001"),
        (("--max-kl", 0.01, "--min-snr", -5), "Send int8/pt, group 128", "at least -5 dB"),
        (("--max-kl", 1), "Send e2m1/mx, group 32", "KL divergence 0.12 ± 0.012"),
        (("--max-kl", 0.0031), "Send int8/pt, group 32", "KL divergence 0.0008"),
        (("--max-kl", 0.0009), UNKNOWN, "KL divergence 0.0008 is too near the bound"),
        (("--max-kl", 0.0007), UNKNOWN, "KL divergence 0.0008 is too near the bound"),
        (("--max-kl", 0.001), "Send int8/pt, group 32", "within the bound, and takes 0.70"),
        (("--max-kl", 0), STAY, "No format that was timed is within"),
        (("--min-snr", 45), STAY, "and an SNR of at least 45 dB"),
    ],
)
def test_the_bound_decides(result, report, accuracy, flags, answer, words):
    times = {"bf16": 1000, "int8/pt/32": 700, "int8/pt/128": 500, "e2m1/mx/32": 300}
    text = report("--accuracy", accuracy(), result(ways(times)), *flags)
    assert answers(text) == [answer]
    assert words in text


@pytest.mark.parametrize(
    ("evaluated", "timed", "applies"),
    [(2, 2, True), (4, 3, True), (2, 4, False), (4, 2, False), (0, 2, False), (2, 0, False)],
)
def test_divergences_apply_only_to_the_same_sum(
    result, report, accuracy, evaluated, timed, applies
):
    """Each is the hosts of per-host sums, or 0 for exact ones."""
    model = accuracy(sum="per-host", hosts=evaluated) if evaluated else accuracy()
    more = "/sum:per-host" if timed else ""
    path = result(ways({"bf16": 1000, "int8/pt/32": 500}, more=more, hosts=timed or 2))
    text = report(path, "--accuracy", model)
    assert answers(text) == ["Send int8/pt, group 32" if applies else UNKNOWN]
    assert ("not evaluated" in text) != applies


@pytest.mark.parametrize(
    ("evaluated", "max_kl", "answer"),
    [
        ({"ranks": 8}, 0.0017, "Send int8/pt, group 32"),
        ({"ranks": 8}, 0.0015, UNKNOWN),
        ({"ranks": 8}, 0.0005, UNKNOWN),
        ({"ranks": 8}, 0.0003, STAY),
        ({"tokens": 2}, 1, UNKNOWN),
    ],
)
def test_weaker_evidence_needs_more_room(result, report, accuracy, evaluated, max_kl, answer):
    path = result(ways({"bf16": 1000, "int8/pt/32": 500}))
    assert answers(report(path, "--accuracy", accuracy(**evaluated), "--max-kl", max_kl)) == [
        answer
    ]


def test_a_format_that_was_not_timed_is_not_ruled_out(result, report, accuracy):
    text = report(result(ways({"bf16": 1000, "e2m1/mx/32": 500})), "--accuracy", accuracy())
    assert answers(text) == [UNMEASURED]
    assert "but one that was not timed may be" in text


def test_without_a_shape_a_token_has_the_hidden_size(result, report, accuracy):
    shaped = ways({"bf16": 1000, "int8/pt/32": 500})
    size = f"elements:{128 * 576}"
    path = result([row | {"name": row["name"].replace("shape:8x576", size)} for row in shaped])
    for flags, size_class in (((), "Decode"), (("--accuracy", accuracy()), "Prefill")):
        assert set(re.findall("Decode|Prefill", report(path, *flags))) == {size_class}


def test_without_a_model_the_median_token_decides(result, report):
    one_massive_token = way("e2m1/mx/32", 300, snr_db=60, median_token_snr_db=18)
    text = report(result(ways({"bf16": 1000, "int8/pt/128": 500}) + one_massive_token), *BOUND)
    assert answers(text) == ["Send int8/pt, group 128"]
    assert "No model was evaluated" in text
    assert "SNR 40.0 dB, on made-up values" in text


def test_doubts_stand_beside_the_answer(result, report, accuracy):
    noisy = ways({"bf16": 1000, "int8/pt/128": 900}, shape="8x64", ranks=3, spread=0.3)
    text = report(result(noisy, busy_host=True), "--accuracy", accuracy("<b>name"), "--max-kl", 1)
    assert answers(text) == [NOISE]
    first_screen = text[: text.index("Format by format")]
    for words in (
        "noise hides the answer",
        "noisy",
        "Other programs took",
        "4 ranks, but times are for 3",
    ):
        assert words in first_screen
    assert "hidden size is 576" in first_screen
    assert "predictions of <b>name" in first_screen


def test_without_a_bound_no_format_is_advised(result, report):
    text = report(result(ways({"bf16": 1000, "int8/pt/128": 500, "e4m3/mx/32": 400})))
    assert answers(text) == [UNKNOWN]
    assert "scripts/bench \n--model\nNAME measures it" in text
    assert not re.search(r"Send |Take |QC_INT8|QC_E4M3|qcoll\.Format|pt or mx|\nadvised", text)


def test_a_faster_format_that_was_not_evaluated_is_not_ruled_out(result, report, accuracy):
    path = result(ways({"bf16": 1000, "int8/pt/32": 2000, "hif8/pt/128": 500}))
    assert answers(report(path, "--accuracy", accuracy())) == [UNKNOWN]


FLAWS = {
    "wrong results": {"wrong": 3},
    "no time": {"error_occurred": True, "error_message": "lost", "real_time": 0},
    "shared CPUs": {"shared_cpus": True},
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_no_answer_rests_on_a_flawed_row(result, report, flaw):
    """In decode the flaw is the format's, beside one that loses, and in prefill it is bf16's."""
    sound = ways({"bf16": 1000, "e4m3/mx/32": 2000}) + way("int8/pt/128", 500, "512x576")
    flawed = way("int8/pt/128", 500) + way("bf16", 1000, "512x576")
    text = report(result(sound + [row | FLAWS[flaw] for row in flawed]), *BOUND)
    assert answers(text) == [UNMEASURED] * 2
    for sent in ("int8/pt, group 128", "bf16"):
        assert f"\n{sent} was left out: {flaw}." in text


def test_a_format_that_was_wrong_with_other_settings_is_not_advised(result, report):
    right = ways({"bf16": 1000, "int8/pt/128": 500}, more="/chunk:4096")
    assert answers(report(result(right + way("int8/pt/128", 600, wrong=1)), *BOUND)) == [UNMEASURED]


def test_an_older_result_with_more_workers_than_cpus_shared_them(result, report):
    times = {1: 1000, 2: 600, 4: 100}
    cases = [row for n, ns in times.items() for row in rows(fused(more=f"/workers:{n}"), ns)]
    text = report(result(cases, allowed_cpus="0,2"))
    assert "In 1 case, ranks or workers shared CPUs" in text
    assert "fused of 64K elements: it scales to 2 cores" in text


def test_no_finding_names_a_winner_within_the_noise(result, report):
    def noisy(factor):
        times = {("qcoll", 1024): 1000, ("qcoll", 4096): 1200, ("plain", 1024): 1500}
        cases = [
            rows(fused(impl, more=f"/chunk:{chunk}"), ns * factor, spread=0.3)
            for (impl, chunk), ns in times.items()
        ]
        return [row for case in cases for row in case]

    text = report(result(noisy(1)), result(noisy(1.2), cpu="Beta"))
    assert text.count("how sure\n1 rival") == text.count("(noisy)") == 2
    assert text.count("the speed of plain: too close to call.") == 2
    assert re.search("the speed of Alpha.*: too close to call in 2 of 2 cases", text)


def headline_due(outcomes):
    """What a table of formats and their outcomes allows the page to say."""
    if advised := [sent for sent, outcome in outcomes.items() if outcome == "advised"]:
        return f"Send {', '.join(advised)}"
    if any(outcome.startswith("faster, but") for outcome in outcomes.values()):
        return UNKNOWN
    if "cannot tell" in outcomes.values():
        return NOISE
    if "not measured" in outcomes.values():
        return UNMEASURED
    assert set(outcomes.values()) <= {"no gain", "not allowed"}
    return STAY


def random_job(generator, shape):
    """Returns the rows, and each format's true time over bf16's, SNR and soundness."""
    noise, repetitions = generator.choice([0.003, 0.03, 0.4]), generator.choice([2, 5, 9, 20])
    benchmarks, truth = [], {}
    for sent in ["bf16", *generator.sample([*DIVERGENCES, "hif8/pt/128"], generator.randint(1, 3))]:
        ratio = 1 if sent == "bf16" else generator.choice([0.4, 0.7, 1, 1.4, 3])
        snr = generator.choice([20, 40, 40])
        flaw = generator.choice(list(FLAWS.values())) if generator.random() < 0.1 else {}
        row = way(sent, 1, shape, snr_db=snr)[0]
        for _ in range(repetitions):
            ns = 1000 * ratio * generator.lognormvariate(0, noise)
            benchmarks.append(row | {"real_time": ns} | flaw)
        truth[", group ".join(sent.rsplit("/", 1))] = sent, ratio, snr, not flaw
    return benchmarks, truth


@pytest.mark.parametrize("seed", range(8))
def test_headline_table_and_findings_never_contradict_each_other(result, report, accuracy, seed):
    generator, has_snr, has_model = random.Random(seed), seed & 1, seed & 2
    tokens = [*range(1, 21), *range(201, 221)]
    jobs = {count: random_job(generator, f"{count}x576") for count in tokens}
    flags = [*BOUND * has_snr, *("--accuracy", accuracy(), "--max-kl", 0.0025) * bool(has_model)]
    text = report(result([row for benchmarks, _ in jobs.values() for row in benchmarks]), *flags)
    first_screen, tables, findings = re.split("\n(?:Format by format|Findings)\n", text)

    def said_in(part, pattern):
        stretches = re.findall(pattern, part, re.MULTILINE)
        return {n: said for a, b, said in stretches for n in tokens if int(a) <= n <= int(b or a)}

    in_findings = said_in(findings, rf"At (\d+){X}576(?: to (\d+){X}576)?: ([^.]*)\.")
    in_cards = said_in(first_screen, rf"^ ?· (\d+){X}576().*\n(.*)")
    assert len(in_cards) == 2
    assert in_cards.items() <= in_findings.items()
    parts = re.split(rf"\n\w+ · (\d+){X}576", tables)
    assert len(parts) == 1 + 2 * len(jobs)
    for count, table in zip(map(int, parts[1::2]), parts[2::2], strict=True):
        outcomes, truth = dict(re.findall(r"(?m)^(.*, group \d+)\n(.*)", table)), jobs[count][1]
        assert outcomes.keys() == truth.keys() - {"bf16"}
        # int8/pt/32 is within the model's bound, so it cannot be ruled out without being timed.
        is_open = has_model and not has_snr and set(outcomes.values()) == {"not allowed"}
        assert in_findings[count] == (UNMEASURED if is_open else headline_due(outcomes))
        for name, outcome in outcomes.items():
            sent, ratio, snr, is_sound = truth[name]
            if outcome not in ("not measured", "not allowed"):
                assert is_sound
                assert truth["bf16"][-1]
            if outcome in ("advised", "faster"):
                assert ratio < 1
                assert has_snr or has_model
                assert not has_snr or snr >= 30
                assert not has_model or DIVERGENCES[sent] <= 0.0025
    assert len(set(in_findings.values())) >= 4


@pytest.mark.parametrize("seed", range(3))
def test_the_order_of_rows_changes_no_setting(result, report, seed):
    times = {(1, "auto"): 900, (4, "auto"): 500, (4, 4096): 400, (8, "auto"): 405, (8, 4096): 399}
    cases = [
        way(sent, ns * factor, more=f"/workers:{workers}/chunk:{chunk}")
        for (workers, chunk), ns in times.items()
        for sent, factor in (("bf16", 2), ("int8/pt/128", 1))
    ]
    random.Random(seed).shuffle(cases)
    text = report(result([row for case in cases for row in case]), *BOUND)
    assert "Send int8/pt, group 128\nchunk\n4K\ncores per rank\n4\n" in text


def big_host(generator):
    """Makes up times by workers and chunk. Each chunk stops scaling at a core count of its own."""
    times = {}
    for chunk in ("auto", "4K", "32K"):
        helping = generator.choice([32, 43, 64, 129])
        for workers in (1, 8, 32, 43, 64, 129, 172, 258):
            times[workers, chunk] = (1e6 / min(workers, helping)) * generator.uniform(1, 1.08)
    return times


def best_of(times):
    """The rule: within 5% of the fastest, the fewest cores, then the default, then the faster."""
    tied = [settings for settings, ns in times.items() if ns <= 1.05 * min(times.values())]
    return min(tied, key=lambda settings: (settings[0], settings[1] != "auto", times[settings]))


@pytest.mark.parametrize("seed", range(2))
def test_the_table_the_report_and_the_rule_agree_on_a_big_host(qcoll, result, report, seed):
    generator = random.Random(seed)
    jobs = {f"{tokens}x576": big_host(generator) for tokens in range(1, 21)}
    path = result(
        [
            row
            for shape, times in jobs.items()
            for (workers, chunk), ns in times.items()
            for row in way("bf16", ns, shape, f"/workers:{workers}/chunk:{chunk}", spread=1e-5)
        ]
        + [row for shape in jobs for row in way("int8/pt/128", 1e7, shape)]
    )
    pattern = rf"Decode · (\d+){X}576(?:.*\n)+?bf16\n16\n(\w+)\n(\d+)\n"
    found = re.findall(pattern, report(path))
    advised = {f"{tokens}x576": (int(cores), chunk) for tokens, chunk, cores in found}
    assert advised == {shape: best_of(times) for shape, times in jobs.items()}
    assert len(set(advised.values())) > 4

    table = qcoll("show", path).stdout
    marked = re.findall(r"(\d+x576) +(\d+) +(\w+) .*  best", table)
    assert {shape: (int(workers), chunk) for shape, workers, chunk in marked} == advised


def test_an_implementation_keeps_its_colour(result, report, tmp_path):
    impls = {65536: ("qcoll", "plain", "theirs"), 4096: ("qcoll", "theirs")}
    cases = [
        rows(fused(impl, size, f"/workers:{size // 4096}"), 100)
        for size, own in impls.items()
        for impl in own
    ]
    report(result([row for case in cases for row in case]))
    bars = [
        set(re.findall(r'style="fill: (#(?!ffffff)\w+)"/>', picture))
        for picture in (tmp_path / "report.html").read_text(encoding="utf-8").split("<svg")[1:]
    ]
    assert sorted(map(len, bars)) == [2, 3]
    assert len(set.union(*bars)) == 3


C_PROGRAM = """#include <qcoll/qcoll.h>
#include <stdio.h>
int main(void) {
    static float x[4608], out[4608];
    const size_t n = 4608;
    float *y = out;
    for (size_t i = 0; i < n; i++) x[i] = y[i] = (float)i;
    qc_comm_options options = {.struct_bytes = sizeof options, .name = NAME, .ranks = 1};
    WORKERS;
    qc_comm *comm;
    if (qc_comm_create(&options, &comm)) return 1;
    const qc_status status = CALL
    qc_comm_destroy(comm);
    fwrite(OUTPUT, sizeof *x, n, stdout);
    return (int)status;
}
"""


@pytest.mark.parametrize(
    ("sent", "more"),
    [
        ("bf16", "/in-place:on"),
        ("int8/pt/64", "/in-place:on/workers:2/active-workers:1/chunk:1024/store:stream-all"),
        ("e4m3/mx/32", "/mx-rule:floor/algorithm:one-shot"),
    ],
)
def test_the_printed_calls_run(qcoll_path, result, report, tmp_path, sent, more):
    package, numpy = pytest.importorskip("qcoll"), pytest.importorskip("numpy")
    times = {"bf16": 1000, "int8/pt/128": 2000, sent: 500}
    in_fp32 = [
        row | {"name": row["name"].replace("bf16", "fp32")} for row in ways(times, more=more)
    ]
    c, python = re.search(r"\nC\n(.*)\nPython\n(.*)", report(result(in_fp32), *BOUND)).groups()
    in_place, name = "in-place" in more, f"printed-{os.getpid()}"

    program = C_PROGRAM.replace("CALL", c).replace("OUTPUT", "x" if in_place else "y")
    program = program.replace("WORKERS", "".join(re.findall(r"/\* (.*) \*/", c)))
    (tmp_path / "call.c").write_text(program.replace("NAME", f'"{name}"'))
    cache = (qcoll_path.parent / "CMakeCache.txt").read_text()
    flags = [f"-fsanitize={kind}" for kind in re.findall(r"QCOLL_SANITIZE:\w+=(.+)", cache)]
    flags += ["-std=c11", "-Wall", "-Werror", "-pthread", f"-I{ROOT}/kernels/include"]
    compiler = re.search(r"CMAKE_C_COMPILER:\w+=(.+)", cache)[1]
    library = qcoll_path.parent / "kernels/libqcoll.a"
    subprocess.run([compiler, *flags, "call.c", library, "-lm"], cwd=tmp_path, check=True)
    from_c = subprocess.check_output([tmp_path / "a.out"])

    x, y = numpy.arange(4608, dtype="float32"), numpy.empty(4608, dtype="float32")
    expected = x.copy()
    if sent != "bf16":
        codes, scale, group = sent.split("/")
        format = package.Format(codes, scale, int(group), "floor" if "floor" in more else "ceil")
        expected = package.dequantize(*package.quantize(x, format), format)
    with package.Communicator(name, 0, 1) as comm:
        exec(python, {"qcoll": package, "comm": comm, "x": x, "y": y})
    assert from_c == (x if in_place else y).tobytes() == expected.tobytes()
    assert ("workers=2" in python) == (".chunk_elements = 1024" in c) == ("workers:2" in more)


def test_best_chunk_and_cores(result, report):
    times = {(65536, 1024): 10, (65536, 8192): 15, (1 << 20, 1024): 200, (1 << 20, 8192): 100}
    text = report(
        result(
            [
                row
                for (size, chunk), ns in times.items()
                for workers in (1, 4)
                for row in rows(
                    fused(elements=size, more=f"/workers:{workers}/chunk:{chunk}"), ns / workers
                )
            ]
        )
    )
    assert "\n64K elements\ncores\n4\nchunk\n1K\n" in text
    assert "\n1M elements\ncores\n4\nchunk\n8K\n" in text
    assert f"up to 4.00{X} for cores (1 against 4) and 2.00{X} for chunk (1K against 8K)" in text
    assert "fused of 1M elements: best with chunk 8K and 4" in text
    assert "placement" not in text.lower()


def test_a_users_kernel_is_drawn_over_its_parameters(result, report):
    cases = [
        rows(fused("mine", more=f"/param.unroll:{u}/param.lead:{d}"), ns, kernel_path="./mine.so")
        for u in (1, 2, 4)
        for d in (0, 64)
        for ns in [100 if (u, d) == (2, 64) else 200]
    ]
    text = report(result([row for case in cases for row in case]))
    assert re.search("by their parameters\n.*\n(.*\n)+.*best with lead 64 and\\sunroll 2", text)


def test_an_op_that_qcoll_does_not_know_has_baselines_and_tunings(qcoll, result, report):
    times = {
        "matmul/impl:qcoll/elements:4096": 100,
        "matmul/impl:qcoll/elements:4096/chunk:64": 150,
        "matmul/impl:plain/elements:4096": 300,
        "conv/impl:plain/elements:4096": 900,
        fused("plain", 4096): 700,
    }
    path = result([row for name, ns in times.items() for row in rows(name, ns)])
    text = report(path)
    assert f"matmul runs at 3.00{X} the speed of plain" in text
    assert "matmul of 4K elements: best with chunk auto" in text
    compared = json.loads(qcoll("compare", path, "--against", "impl=plain", "--json").stdout)
    assert [row["old_name"] for row in compared["rows"]] == ["matmul/impl:plain/elements:4096"]


def test_noisy_peers_change_no_verdict_on_tuning(result, report):
    own = rows(fused(more="/chunk:1024"), 1000, 9) + rows(fused(more="/chunk:8192"), 1300, 9)
    slowdowns = [1.6, 1.0, 1.0, 2.7, 1.8, 1.5, 1.6, 1.0, 1.1, 1.7]  # of whole rounds
    peers = [
        row
        for size in (1024, 2048, 4096, 8192)
        for slowdown in slowdowns
        for row in rows(f"all-reduce/impl:gloo/elements:{size}/ranks:2", size * slowdown, 1)
    ]
    assert f"costs up to 1.30{X} for chunk" in report(result(own), result(peers))


def test_machines_stand_side_by_side_and_peers_join_their_own(result, report):
    text = report(
        result(rows(all_reduce("qcoll"), 1000)),
        result(rows(all_reduce("qcoll"), 500), cpu="Beta"),
        result(rows(all_reduce("gloo"), 7000), peers={"oneccl": "not run: missing"}),
    )
    assert f"Beta runs all-reduce at 2.00{X} the speed of Alpha" in text
    assert re.findall(f"at (.*){X} the speed of gloo", text) == ["7.00"]
    assert "oneccl: not run: missing" in text


def test_five_thousand_cases(result, report):
    text = report(
        result(
            [
                row
                for size, chunk, workers in itertools.product(range(1, 51), range(1, 51), (1, 2))
                for row in rows(
                    fused(elements=size << 10, more=f"/workers:{workers}/chunk:{chunk << 10}"),
                    size * 100 + chunk,
                    repetitions=1,
                )
            ]
        )
    )
    assert "All cases (5,000)" in text
    assert "more pictures" in text


def test_a_sweeps_table_compare_and_the_report_agree(qcoll, report, tmp_path):
    path = tmp_path / "real.json"
    cases = "--op all-reduce --impl qcoll,unquantized,reference --in bf16 --elements 1K..8K"
    briefly = "--repetitions 7 --min-time 0.0005 --oversubscribe"
    table = qcoll("sweep", *cases.split(), *briefly.split(), "-o", path).stdout
    ratios = re.findall(r"^ +\dK .*?([=~]?)([\d.]+)x .*?([=~]?)([\d.]+)x", table, re.MULTILINE)
    marks = {"=": "same", "~": "inconclusive"}
    for column, baseline in ((0, "reference"), (2, "unquantized")):
        done = qcoll("compare", path, "--against", f"impl={baseline}", "--json")
        compared = [row for row in json.loads(done.stdout)["rows"] if "impl:qcoll" in row["name"]]
        assert len(ratios) == 4
        for cells, row in zip(ratios, compared, strict=True):
            mark, speed = cells[column : column + 2]
            assert marks.get(mark, "faster" if float(speed) > 1 else "slower") == row["verdict"]
            assert float(speed) == pytest.approx(1 / row["ratio"], rel=0.006, abs=0.0051)
    if len(os.sched_getaffinity(0)) > 1:  # Otherwise the ranks shared a CPU.
        text = report(path)
        assert_same_answers(quantizing_table(text), [compared[-1], *compared[:-1]])
        assert "the speed of reference" in text


def test_hostile_text_stays_text_in_a_browser(result, report, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("Chromium is not installed, so the page was NOT opened in a browser")
    evil = '"><script>console.log(1)<\\script>$\\x{$ --> \0\ud800'
    report(
        result(
            rows(fused(), 1) + rows(fused(evil), 2) + rows(f"</td>{evil}</script>", 3),
            cpu=f"</title>{evil}",
            command=[evil],
            peers={evil: evil},
        )
    )
    page = tmp_path / "report.html"

    def open_page():
        shown = subprocess.run(
            [
                browser,
                "--headless",
                "--no-sandbox",
                "--disable-gpu",
                "--enable-logging=stderr",
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND",
                f"--user-data-dir={tmp_path}/profile",
                "--dump-dom",
                page.as_uri(),
            ],
            capture_output=True,
            text=True,
            timeout=120,
            check=True,
        )
        return shown.stdout, "CONSOLE" in shown.stderr

    dom, complained = open_page()
    assert not complained
    assert "<script" not in dom
    assert re.search("<text[^>]*>[^<]*&lt;script&gt;", dom)
    assert not re.search(r'(src|href)="(?!#|data:)', dom)
    page.write_text(page.read_text(encoding="utf-8") + "<script>1</script>", encoding="utf-8")
    assert open_page()[1], "this test would not notice a console error"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"benchmarks": [\n{"name"', "line 2: not valid JSON"),
        ("[]", 'no "benchmarks" list'),
        ("[" * 100_000, "nesting too deep"),
        ('{"benchmarks": [{"name": "a", "real_time": 1, "time_unit": []}]}', "its time_unit"),
        ('{"context": {"qcoll_format_version": 2}, "benchmarks": []}', "format version is 2"),
        ('{"benchmarks": [], "context": {"qcoll_format_version": 2}}', "format version is 2"),
        ('{"benchmarks": [{"name": "a"} {"name": "b"}]}', "line 1: not valid JSON"),
        ('{"benchmarks": []}\n\n{}', "line 3: not valid JSON: more text follows"),
    ],
    ids=range(8),
)
def test_a_bad_file_leaves_the_old_report(qcoll, tmp_path, content, words):
    bad, old = tmp_path / "bad.json", tmp_path / "old.html"
    bad.write_text(content)
    old.write_text("old")
    said = qcoll("report", bad, "-o", old, status=2, env=PYTHON).stderr
    assert "bad.json" in said
    assert words in said
    assert qcoll("compare", bad, bad, status=2).stderr == said
    assert old.read_text() == "old"
    assert sorted(os.listdir(tmp_path)) == ["bad.json", "old.html"]


def foreign(name, ns, **more):
    return {"name": name, "real_time": ns, "time_unit": "ns", **more}


@pytest.mark.parametrize(
    ("benchmarks", "words"),
    [
        (
            [
                foreign(f"BM_A/8_{kind}", ns, run_name="BM_A/8", aggregate_name=kind)
                for kind, ns in (("mean", 500), ("median", 420), ("stddev", 3))
            ],
            "1 case, at 500 ns",
        ),
        (
            [foreign("BM_A/8" + suffix, 420) for suffix in ("", "", "_mean", "_stddev", "_BigO")],
            "1 case, at 420 ns",
        ),
        ([foreign("a", 0.42, time_unit="US"), foreign("b", float("nan"))], "not time 1 case"),
        ([foreign("a", 0, error_occurred=True)], "No row has a time."),
        ([], "No row has a time."),
    ],
    ids=range(5),
)
def test_it_reads_what_compare_reads(result, report, benchmarks, words):
    assert words in report(result(benchmarks)).replace("\N{NO-BREAK SPACE}", " ")


def test_two_runs_of_another_program_stand_side_by_side(result, report):
    text = report(result(rows("BM_A/8", 300)), result(rows("BM_A/8", 600), cpu="Beta"))
    assert re.search(rf"Beta runs BM_A at 0.500?{X} the speed of Alpha", text)


def test_bad_usage(qcoll, result, accuracy, tmp_path):
    path = result(rows(fused(), 1))
    model = accuracy()
    assert f"--accuracy {model}" in qcoll("report", path, model, "--max-kl", 1, status=2).stderr
    assert "needs --accuracy" in qcoll("report", path, "--max-kl", 1, status=2).stderr
    assert "overwrite" in qcoll("report", path, "--accuracy", model, "-o", model, status=2).stderr
    assert "needs a result file" in qcoll("report", status=2).stderr
    assert "overwrite" in qcoll("report", path, "-o", path, status=2).stderr
    assert "cannot write" in qcoll("report", path, "-o", tmp_path / "no/a.html", status=2).stderr


def test_without_matplotlib_it_says_what_to_install(qcoll, result, tmp_path):
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec "{sys.executable}" -I -S "$@"\n')
    bare.chmod(0o755)
    for python in (bare, tmp_path / "absent"):
        said = qcoll("report", result([]), status=2, env={"QCOLL_PYTHON": str(python)}).stderr
        assert f"'{python}'" in said and "pip install matplotlib" in said


def test_an_installed_program_uses_its_own_files_on_one_row(qcoll_path, result, tmp_path):
    (tmp_path / "bin").mkdir()
    program = shutil.copy(qcoll_path, tmp_path / "bin")
    package = shutil.copytree(ROOT / "harness/commands/report", tmp_path / "share/qcoll/report")
    (package / "style.css").write_text("/* installed */")
    (tmp_path / "json.py").write_text("raise SystemExit('imported from the current folder')")
    page = subprocess.check_output(
        [program, "report", result(rows(fused(), 1, repetitions=1)), "-o", "-"],
        env=os.environ | PYTHON,
        cwd=tmp_path,
        encoding="utf-8",
    )
    assert "/* installed */" in page
    assert "1 case, at" in page
    assert "<svg" not in page  # One bar would show nothing.
