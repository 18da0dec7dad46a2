"""The sections that every command's answer is made of."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from abductor.cli.render import verdict
from abductor.cli.render.page import Page, Row
from abductor.cli.render.verdict import decimal, percent
from abductor.cli.render.wording import Wording, finding_label, state_label, variable_label
from abductor.diagnosis.marks import MOST_STATES, NOTICEABLE, Marks
from abductor.diagnosis.normal import known_normal
from abductor.engine.settings import Settings
from abductor.model.arrays import Floats, Ints
from abductor.model.result import TIE, Result

_MOST_FINDINGS = 16
_MOST_FAULTS = 10
_MOST_POSTERIORS = 30  # Where they were not asked for.


@dataclass(frozen=True, slots=True)
class View:
    """An answer on a page."""

    page: Page
    result: Result
    settings: Settings
    marks: Marks
    show_all: bool
    is_of_suspects: bool = False
    """Whether the explanations leave out variables that were asked about and are no suspects."""

    def answer(self) -> Iterator[str]:
        """All of `kmpe`'s."""
        rows = self._unfolded()
        wording = self.wording(self.result.states[rows])
        folded = len(self.result.states) - len(rows)
        yield self.question()
        yield self.page.section("Explanations")
        yield from self.ranking(wording, rows)
        if folded:
            faults = "other states" if wording.is_assumed else "faults"
            yield self.page.paragraph(
                f"--all shows {verdict.counted(folded, 'more rank')}, with {faults} that do "
                f"nothing to explain the findings: a factor under {NOTICEABLE}.",
                "dim",
            )
        yield from self.faults(wording)
        yield from self.posteriors()
        yield from self.standing(shows_list=not folded)

    def _unfolded(self) -> Ints:
        """Return the rows to show: a minimal list ends in faults that are merely common.

        Those do nothing for the findings, and so rank below the explanation with no fault.
        """
        result = self.result
        if result.fault_figures is None or self.show_all or not result.query.evidence:
            return np.arange(len(result.states))
        is_below_no_fault = np.logical_or.accumulate(~result.is_fault.any(axis=1))
        return np.flatnonzero(~(is_below_no_fault & (result.fault_figures[:, 1] < NOTICEABLE)))

    def wording(self, shown: Ints) -> Wording:
        no_fault = "none of the suspects" if self.is_of_suspects else "no fault"
        return Wording(self.page, self.result, self.marks, shown, self.show_all, no_fault)

    def question(self) -> str:
        page, network = self.page, self.result.network
        query = self.result.query
        findings = [
            finding_label(network, finding) + (" (by default)" if v in query.defaulted else "")
            for v, finding in query.evidence.items()
        ]
        if len(findings) > _MOST_FINDINGS and not (self.show_all or page.is_report):
            findings = [f"{len(findings):,} findings"]
        words = [page.word(network.name + ",", "bold"), page.word("given")]
        return page.flow(words + page.listed(findings or ["no evidence"]))

    def ranking(self, wording: Wording, rows: Ints) -> Iterator[str]:
        """Yield these rows of the list, with all their figures."""
        result, scores = self.result, self.result.log_joints
        is_tied = np.concatenate([[False], -np.diff(scores) <= TIE, [False]])
        ties = np.where(is_tied[:-1] | is_tied[1:], "=", "")[rows].tolist()
        ranks = [
            (str(row + 1), tie + "?" * (row >= result.proved))
            for row, tie in zip(rows.tolist(), ties, strict=True)
        ]
        columns, notes = self._figures(scores[rows], rows)
        if any(ties):
            notes.append("= Tied with the rank above or below.")
        return self._table(wording, result.states[rows], scores[rows], ranks, columns, notes)

    def excerpt(
        self, wording: Wording, states: Ints, scores: Floats, ranks: Sequence[tuple[str, str]]
    ) -> Iterator[str]:
        """Yield some explanations, given their `ranks` and the signs after those."""
        return self._table(wording, states, scores, ranks, *self._figures(scores))

    def _table(
        self,
        wording: Wording,
        states: Ints,
        scores: Floats,
        ranks: Sequence[tuple[str, str]],
        columns: dict[str, list[str]],
        notes: list[str],
    ) -> Iterator[str]:
        page, result = self.page, self.result
        if wording.is_by_faults:
            kind = "suspects" if self.is_of_suspects else "variables"
            rest = "as assumed" if wording.is_assumed else "normal"
            notes = [f"Of the {states.shape[1]:,} {kind}, those not named are {rest}.", *notes]
        digits = max(2, *(len(rank) for rank, _ in ranks))
        labels = [rank.rjust(digits) + signs for rank, signs in ranks]
        first, *others = columns.values()
        width = max(map(len, first))
        lengths = np.exp(scores - scores.max()).tolist()
        bars = (page.bar(text.rjust(width), n) for text, n in zip(first, lengths, strict=True))
        figures = (map(page.figure, column) for column in others)
        cells = zip(map(page.figure, labels), bars, *figures, strict=True)
        widths = [max(map(len, labels)), page.bar(" " * width, 1)[1]]
        widths += [max(map(len, column)) for column in others]
        rows = zip(cells, wording.cells(states), strict=True)
        gap = " " if wording.is_by_faults else "  "
        yield from page.table(["Rank", *columns, wording.heading], rows, widths, gap)
        yield page.paragraph(
            result.query.assumption(result.network, self.show_all or page.is_report)
        )
        yield from (page.paragraph(note, "dim") for note in notes)

    def _figures(
        self, scores: Floats, rows: Ints | None = None
    ) -> tuple[dict[str, list[str]], list[str]]:
        """Return columns by heading, and notes on them. There are more for `rows` of the list."""
        result = self.result
        if result.log_evidence is None:
            if bounds := verdict.evidence_bounds(result):
                ends = np.minimum(np.subtract.outer(scores, bounds), 0).tolist()
                columns = {"Probability": [verdict.between(low, high) for high, low in ends]}
            else:
                columns = {"ln P": [f"{score:.4f}" for score in scores.tolist()]}
            if len(scores) == 1:
                return columns, []
            columns[">Times"] = ["", *map(verdict.times, (scores[0] - scores[1:]).tolist())]
            return columns, ["Times: how many times likelier rank 1 is."]
        logs = scores - result.log_evidence
        columns = {"Probability": [*map(decimal, logs.tolist())]}
        if rows is not None and result.fault_figures is not None:
            chances, factors = result.fault_figures[rows].T.tolist()
            columns[">Present"] = ["" if math.isnan(x) else percent(x) for x in chances]
            columns[">Factor"] = ["" if math.isnan(x) else _factor(x) for x in factors]
            faults = "the states not as assumed" if result.assumed_normal else "these faults"
            return columns, [
                f"Present: the chance that {faults} are there, with or without others.",
                "Factor: how many times likelier they make the findings (Bayes factor).",
            ]
        if rows is not None:
            columns[">Total"] = [*map(decimal, np.logaddexp.accumulate(logs).tolist())]
        return columns, []

    def faults(self, wording: Wording) -> Iterator[str]:
        """What the evidence does to each fault that is shown."""
        page, marks = self.page, self.marks
        explain = self.result.query.explain
        if len(explain) > MOST_STATES and not self.result.query.is_total and not marks.normal:
            yield page.paragraph("With --normal, the table names only what is not normal.", "dim")
        supports = {pair: found for pair in wording.faults if (found := marks.support(*pair))}
        pairs = list(supports)
        if len(pairs) > _MOST_FAULTS and not self.show_all:
            examples = {supports[pair]: pair for pair in reversed(pairs)}.values()
            pairs = [p for i, p in enumerate(pairs) if i < _MOST_FAULTS - 2 or p in examples]
        rows: list[Row] = []
        for v, state in pairs:
            shares = marks.priors[v][state], marks.posteriors[v][state]
            cells = [wording.marked(v, state), *(page.figure(percent(share)) for share in shares)]
            rows.append((cells, page.words(supports[v, state].value, "dim")))
        if rows:
            part = f" ({len(pairs)} of {len(supports):,})" * (len(pairs) < len(supports))
            kind = "State" if wording.is_assumed else "Fault"
            yield page.section(f"What the findings do to each {kind.lower()}")
            yield from page.table([f"{kind}{part}", ">Prior", ">Posterior", ""], rows)

    def posteriors(self) -> Iterator[str]:
        """Yield each variable's distribution: by its chance of a fault, or by how far it moved."""
        page, result, priors = self.page, self.result, self.marks.priors
        if not (posteriors := result.marginals):
            return
        explain, normal = result.query.explain, known_normal(result.network, result.query)
        faulty = {v: float(posteriors[v][~flags].sum()) for v, flags in normal.items()}
        moved = {v: float(abs(posteriors[v] - priors[v]).max()) for v in explain if v in priors}
        shown = sorted(explain, key=lambda v: -faulty.get(v, moved.get(v, 0)))
        if not (self.settings.posteriors or self.show_all):
            shown = shown[:_MOST_POSTERIORS]
        rows: list[Row] = []
        for v in shown:
            cells = [page.word(variable_label(result.network, v))]
            if v in faulty:
                cells.append(page.bar(f"{percent(faulty[v]):>8}", faulty[v]))
            elif faulty:
                cells.append(page.figure(""))
            states = enumerate(posteriors[v].tolist())
            texts = [f"{state_label(result.network, v, s)} {percent(p)}" for s, p in states]
            rows.append((cells, page.listed(texts)))
        part = f" ({len(shown)} of {len(explain):,})" * (len(shown) < len(explain))
        headings = ["At fault", "Posterior"] if faulty else ["Posterior"]
        yield page.section("Posteriors")
        yield from page.table([f"Variable{part}", *headings], rows)

    def standing(self, *shortfalls: str, shows_list: bool = True) -> Iterator[str]:
        page, result, settings = self.page, self.result, self.settings
        yield page.section("What is proved")
        texts = verdict.admission(settings.filter), verdict.coverage(result, settings, shows_list)
        yield from map(page.paragraph, (*texts, verdict.proof(result, settings)))
        for note in (*verdict.shortfalls(result, settings), *shortfalls):
            yield page.paragraph(note, "bold")


def _factor(ratio: float) -> str:
    return verdict.times(math.log(ratio)) if ratio >= 1 else f"{ratio:.2g}"
