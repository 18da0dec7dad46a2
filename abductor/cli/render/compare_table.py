"""A comparison for people: each setting's course, as in the 1999 paper, and then a summary."""

import math
from collections.abc import Iterator, Sequence

from abductor.cli.render.page import Page, Row
from abductor.engine.methods import METHODS
from abductor.experiments.compare import Comparison, Runs

_COLUMNS = {
    "top1": ("rank 1", ".1f"),
    "top10": ("2-10", ".1f"),
    "top25": ("11-25", ".1f"),
    "top50": ("26-50", ".1f"),
    "ind": ("ind", ".2g"),
    "mass1": ("mass1", ".1f"),
    "massT": ("massT", ".2f"),
    "gap": ("gap", ".2f"),
    "evaluations": ("evals", ".0f"),
    "seconds": ("CPU s", ".3f"),
    "best": ("best", ".3f"),
    "bound": ("bound", ".3f"),
}
_OF_EVOLUTION = [name for name in _COLUMNS if name not in ("best", "bound")]
_OF_SEARCH = ["top1", "top10", "top25", "top50", "massT", "gap", "best", "bound", "seconds"]
_MOST_COURSES = 5  # Of more settings only the summary is shown, unless --every asks for rows.
_LEGEND = (
    "Means over the runs; sd and ± are standard deviations at the end. "
    "rank 1, 2-10, 11-25, 26-50: % found of the reference's explanations at those ranks. "
    "ind: % of the space scored. mass1, massT: % of the best's and of the list's probability. "
    "gap: nats below the best. best, bound: the log_joint found, and the most it can be."
)


def as_table(comparison: Comparison) -> Iterator[str]:
    page, every = Page(), comparison.experiment.every
    count = f"{comparison.run_count} run{'s' * (comparison.run_count != 1)}"
    for name, runs in comparison.runs.items():
        if every or len(comparison.runs) <= _MOST_COURSES:
            yield page.paragraph(f"{name}: {count}", "bold")
            yield from _course(page, runs, every)
            yield "\n"
    yield page.paragraph(_LEGEND, "dim")
    yield _verdict(page, comparison) + "\n"
    yield page.paragraph(f"Summary: the ends of {count}", "bold")
    headings = ["rank 1", "massT", "±", "gap", "±", "evals", "CPU s"]
    rows = [
        ([*map(page.word, _summary(runs))], page.words(name))
        for name, runs in comparison.runs.items()
    ]
    yield from page.table([*(">" + heading for heading in headings), "setting"], rows)


def _course(page: Page, runs: Runs, every: int | None) -> Iterator[str]:
    is_search = METHODS[runs.variant.method].proves
    step, measures = ("move", _OF_SEARCH) if is_search else ("gen", _OF_EVOLUTION)

    def row(label: str, values: Sequence[float], style: str = "") -> Row:
        words = [
            page.word(text, style) for text in (label, *map(_number, measures, values, strict=True))
        ]
        return words[:-1], words[-1:]

    means = [runs.mean(name) for name in measures]
    rows = [row(str(g), [mean[g] for mean in means]) for g in runs.generations(every)]
    rows.append(row("sd", [runs.deviation(name)[-1] for name in measures], "dim"))
    headings = [step, *[_COLUMNS[name][0] for name in measures]]
    return page.table([*(">" + heading for heading in headings[:-1]), headings[-1]], rows)


def _summary(runs: Runs) -> Iterator[str]:
    for name in "top1", "massT", "gap", "evaluations", "seconds":
        yield _number(name, runs.mean(name)[-1])
        if name in ("massT", "gap"):
            yield _number(name, runs.deviation(name)[-1])


def _number(measure: str, value: float) -> str:
    spec = _COLUMNS[measure][1]
    if not math.isfinite(value):
        return "-"
    if spec.endswith("g"):  # A share of the search space, which may be of any size.
        spec = ".2f" if value >= 0.01 or not value else ".0e"
    return format(value, spec if value < 1e7 else ".1e")


def _verdict(page: Page, comparison: Comparison) -> str:
    listed, proved = len(comparison.reference.log_joints), comparison.reference.proved
    if comparison.is_proved:
        return page.paragraph(f"The reference is proved at every rank ({listed}).")
    return page.paragraph(
        f"The reference is not proved: only {proved} of its {listed} ranks are, so a run may "
        "beat it and pass 100%. Raise --reference-time-limit.",
        "yellow",
    )
