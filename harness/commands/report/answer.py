"""Builds the page's section on the best settings, how to apply them, and the host's health.

A setting is an axis that a user may choose freely: the tuning, the workers or their placement.
"""

from collections.abc import Iterator

from . import words
from .charts.chart import by_job
from .charts.grids import varying, winner_of
from .markup import Html, folded, tag
from .results import Best, Recipe, Run, Tag
from .study import Study, job_of

# A setting is mentioned only if its worst value takes over this many times as long as its best.
MATTERS = 1.1
LEGEND = (
    "Times within {rules.threshold:.0%} tie, and a tie goes to fewer cores, then to the default. "
    "The gain is over the fewest cores with no other setting chosen. An answer is sure if no other "
    "settings that were timed can beat it by more than a tie; otherwise those are its rivals."
)
UNTRIED = (
    "Untried settings won separate grids, and were never timed together. Their figures are those "
    "of the best case that was timed."
)


def setting(one: Best, axis: str) -> str:
    if axis not in one.settings:
        return ""
    value = one.settings[axis]
    return words.setting(axis, value) if one.untried else words.ran_with(one.case, axis)


def job(one: Best, shared: set[str]) -> str:
    case = one.case
    apart = case.axes.keys() - shared - case.axes_among((Tag.SETTING, Tag.SIZE))
    if case.impl == "qcoll" and "impl" not in shared:
        apart |= case.axes_among([Tag.FORMAT])
    return ", ".join(filter(None, (words.size_of(case), words.describe(case, apart))))


def figures(one: Best) -> dict[str, str]:
    case = one.case
    speed = case.rated_bytes / case.seconds.value / 1e9
    return {
        "time": words.duration(case.seconds.value),
        "GB/s": words.digits(speed) if speed else "",
        "gain": words.times(one.gain.speedup.value) if one.gain else "",
        "how sure": one.certainty,
    }


def answer_table(answers: list[Best]) -> Iterator[Html]:
    """Yields the table of best settings.

    Each cell also holds its column's title, which a narrow screen shows in place of the header.
    """
    cases = [one.case for one in answers]
    shared = words.shared_axes(cases)
    axes = [axis for axis in cases[0].rules.defaults if any(axis in a.settings for a in answers)]
    heads = ["job", *map(words.title, axes), *figures(answers[0])]

    def row(one: Best) -> Html:
        texts = [job(one, shared), *(setting(one, axis) for axis in axes), *figures(one).values()]
        kinds = ["job", *["chosen"] * len(axes), *[""] * len(figures(one))]
        cells = zip(heads, texts, kinds, strict=True)
        return tag(
            "tr", *(tag("td", tag("small", h), t, kind=k if t else "none") for h, t, k in cells)
        )

    yield tag("p", words.capital(words.in_common(cases, (Tag.SETTING, Tag.SIZE))), kind="job")
    head = tag("thead", tag("tr", *(tag("th", text) for text in heads)))
    yield tag(
        "div", tag("table", head, tag("tbody", *map(row, answers)), kind="best"), kind="scroll"
    )


def what_matters(study: Study) -> Iterator[str]:
    """Yields a sentence on how much slower each setting's worst value is, largest effect first."""
    found = []
    leading = {job_of(one.case) for one in study.leading}
    for axis in study.run.rules.defaults:
        pairs = [
            (worst.seconds.value / best.seconds.value, best, worst)
            for family, is_main, _ in by_job(study, varying(study, axis))
            if is_main and job_of(family[0]) in leading
            if (best := winner_of(study, family, axis))
            for worst in [max(family, key=lambda case: case.seconds.value)]
            if worst.seconds.low > MATTERS * best.seconds.high
        ]
        if pairs:
            ratio, best, worst = max(pairs, key=lambda pair: pair[0])
            values = (words.setting(axis, case.value(axis)) for case in (worst, best))
            said = "{} ({} against {})".format(words.title(axis), *values)
            found.append((ratio, f"{words.times(ratio)} for {said}"))
    if found:
        costs = words.listed([text for _, text in sorted(found, reverse=True)])
        yield f"One wrong setting costs up to {costs}."


def recipe(one: Recipe) -> Html:
    commands = tag("code", "\n".join(one.commands), kind="shell")
    return tag("div", commands, *(tag("p", note, kind="note") for note in one.notes))


def host_verdict(run: Run) -> Iterator[Html]:
    file = run.file
    if file.findings:
        items = tag("ul", *(tag("li", sentence) for sentence in file.findings))
        yield tag("div", tag("h3", "This host is not normal"), items, kind="finding warning")
    elif file.all_clear:
        yield tag("p", tag("b", "This host looks normal. "), file.all_clear, kind="verdict")


def best_settings(study: Study) -> Iterator[Html]:
    run = study.run
    if study.leading:
        yield from answer_table(study.leading)
        yield from (tag("p", text, kind="verdict") for text in what_matters(study))
    yield from host_verdict(run)
    if not study.leading:
        return
    legend = LEGEND.format(rules=run.rules) + f" {UNTRIED}" * any(one.untried for one in run.best)
    yield tag("p", legend, kind="note")
    for at, one in enumerate(run.recipes[: len(study.leading)]):
        yield folded(f"To apply this to {one.title}", recipe(one), is_open=at == 0)
    if others := [one for one in run.best if one not in study.leading]:
        summary = f"The best settings of {words.counted(len(others), 'more job')}"
        yield folded(summary, tag("div", *answer_table(others)))
