"""The case for rank 1, for people: a few sentences, and then the figures behind them."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from abductor.cli.render.page import NO_BREAK, Row
from abductor.cli.render.verdict import counted, percent, times
from abductor.cli.render.view import View
from abductor.cli.render.wording import finding_label
from abductor.diagnosis.why import Influence, Why
from abductor.model.arrays import Ints
from abductor.model.evidence import Finding

_NOTICEABLE = math.log(1.05)  # A ratio nearer to 1 than this is not worth a word.
_MOST_NAMED = 2
_MOST_FINDINGS = 12  # Of more, the table keeps those that matter.
_COLUMNS = {
    "Finding": "",
    "Favours": "",
    ">Times": "Times: the factor by which the finding moves the odds between the two. ",
    ">Chance": "Chance: of the finding, given all the others. ",
}
"""With their notes. One that would be empty is left out."""


class WhyView:
    def __init__(self, view: View, why: Why) -> None:
        self._view, self._why, self._page = view, why, view.page
        self._findings = {why.network.variables[v].name: f for v, f in why.query.evidence.items()}
        rival = why.rival if why.rival and why.rival.rank != 1 else None
        self._rival, self._best = rival, why.states[0]
        self._pair = np.array([self._best, *([self._states(rival.assignment)] if rival else [])])
        self._rival_name = (
            f"rank{NO_BREAK}{rival.rank}" if rival and rival.rank else f"the{NO_BREAK}rival"
        )
        best = why.assignment(0)
        self._upsets = {
            one.variable: self._states(one.best_without)
            for one in why.findings
            if one.best_without not in (None, best)
        }
        self._wording = view.wording(np.array([*self._pair, *self._upsets.values()]))

    def lines(self, notes: Sequence[str]) -> Iterator[str]:
        view, page, why, rival = self._view, self._page, self._why, self._rival
        yield view.question()
        yield page.section("In short")
        yield page.paragraph(self._contest())
        if why.findings:
            yield page.paragraph(f"{self._reasons()} {self._dependence()}")
            yield page.paragraph(self._fit())
        ranks, scores = [("1", "?" * (not why.proved))], [why.log_joints[0]]
        if rival:
            ranks.append((str(rival.rank or "-"), "?" * (not rival.proved)))
            scores.append(rival.log_joint)
        yield page.section("Rank 1 and its rival")
        yield from view.excerpt(self._wording, self._pair, np.array(scores), ranks)
        if why.findings:
            yield page.section("The findings")
            yield from self._table()
        yield from view.posteriors()
        yield from view.standing(*notes, shows_list=False)

    def _contest(self) -> str:
        why, rival = self._why, self._rival
        supposed = ", ".join(map(self._unbroken, why.hypothesis.values()))
        chance = why.hypothesis_probability
        text = "" if chance is None else f" In all, {supposed} has a chance of {percent(chance)}."
        if why.rival is None:
            if not supposed:
                return "Rank 1 has no rival: no other explanation qualifies."
            if chance == 0:
                return f"The findings rule out {supposed}."
            return f"No explanation that qualifies has {supposed}.{text}"
        if rival is None:
            return f"Rank 1 already has {supposed}.{text} Suppose another state to see a rival."
        best, other = self._pair
        lead = why.log_joints[0] - rival.log_joint
        verb = f"is {times(lead)} times likelier than"
        if lead < _NOTICEABLE:
            verb = "is less likely than" if lead < -_NOTICEABLE else "is about as likely as"
        name = self._rival_name if rival.rank else "its rival"
        ours, theirs = self._wording.phrase(best, other), self._wording.phrase(other, best)
        role = f", the best explanation with {supposed}" * (supposed not in ("", theirs))
        if not self._wording.is_whole:
            ours, theirs = f"with {ours}", f"with {theirs}"
        return f"Rank 1 ({ours}) {verb} {name} ({theirs}){role}.{text}"

    def _reasons(self) -> str:
        ratios = [(one.log_ratio, one) for one in self._why.findings if one.log_ratio is not None]
        if not ratios or not self._rival:
            return ""
        (low, against), (high, backer) = (
            pick(ratios, key=lambda pair: pair[0]) for pick in (min, max)
        )
        parts = [f"{self._label(backer)} speaks most for rank 1"] * (high > _NOTICEABLE)
        if low < -_NOTICEABLE:
            parts.append(
                f"{self._label(against)} {'speaks ' * (not parts)}most for {self._rival_name}"
            )
        scope = "the findings"
        if len(ratios) < len(self._why.findings):
            scope = f"the {counted(len(ratios), 'finding')} that could be checked"
            parts = parts or ["none tells the two apart"]
        if not parts:
            return "No single finding tells the two apart."
        return f"Of {scope}, {', and '.join(parts)}."

    def _dependence(self) -> str:
        upsets = [one for one in self._by_strength() if one.variable in self._upsets]
        doubt = ""
        if unchecked := sum(one.best_without is None for one in self._why.findings):
            doubt = f"Whether the answer hangs on {counted(unchecked, 'finding')} is unchecked."
        if not upsets:
            return doubt or "Rank 1 stays first whichever finding is withdrawn."
        then = self._wording.phrase(self._upsets[upsets[0].variable], self._best)
        text = f"The answer hangs on {self._label(upsets[0])}: without it, the best has {then}."
        if len(upsets) > _MOST_NAMED:
            return f"{text} It also hangs on {len(upsets) - 1:,} other findings. {doubt}"
        others = "".join(f" It also hangs on {self._label(one)}." for one in upsets[1:])
        return f"{text}{others} {doubt}"

    def _fit(self) -> str:
        conflict, findings = self._why.conflict, self._why.findings
        chances = [(chance, one) for one in findings if (chance := self._chance(one)) is not None]
        if len(findings) < 2 or self._view.settings.joint_only:
            return ""
        if conflict is None or len(chances) < len(findings):
            return "Whether the findings fit together is unchecked."
        chance, oddest = min(chances, key=lambda pair: pair[0])
        odd = f"{self._label(oddest)}, which has a chance of {percent(chance)} given the others"
        if conflict > _NOTICEABLE:
            return (
                f"The findings conflict: together they are {times(conflict)} times rarer than if "
                f"they were unrelated. The most surprising is {odd}."
            )
        return f"The findings do not conflict. The least expected is {odd}."

    def _table(self) -> Iterator[str]:
        page, findings = self._page, self._by_strength()
        shown = findings
        if len(findings) > _MOST_FINDINGS and not (self._view.show_all or page.is_report):
            strongest = sorted(findings, key=lambda one: -abs(one.log_ratio or 0))[:_MOST_FINDINGS]
            kept = {one.variable for one in strongest if abs(one.log_ratio or 0) > _NOTICEABLE}
            chances = {one.variable: c for one in findings if (c := self._chance(one)) is not None}
            kept |= {*sorted(chances, key=chances.__getitem__)[:1], *self._upsets}
            shown = [one for one in findings if one.variable in kept]
        rows: list[Row] = []
        for one in shown:
            side, strength, chance = page.figure(""), "", self._chance(one)
            if one.log_ratio is not None and abs(one.log_ratio) > _NOTICEABLE:
                is_ours, strength = one.log_ratio > 0, times(abs(one.log_ratio))
                side = (
                    page.figure("rank 1") if is_ours else page.words(self._rival_name, "yellow")[0]
                )
            elif one.log_ratio is None and self._rival:
                side = page.word("unchecked", "dim")
            figures = page.figure(strength), page.figure("" if chance is None else percent(chance))
            if (upset := self._upsets.get(one.variable)) is not None:
                then = page.words(self._wording.phrase(upset, self._best), "yellow")
                then = [page.word("as 1, but", "dim")] * (not self._wording.is_whole) + then
            else:
                then = [page.word("rank 1" if one.best_without is not None else "unchecked", "dim")]
            rows.append(([*page.words(self._label(one)), side, *figures], then))
        used = [i for i in range(len(_COLUMNS)) if any(cells[i][1] for cells, _ in rows)]
        headings = [[*_COLUMNS][i] for i in used]
        rows = [([cells[i] for i in used], then) for cells, then in rows]
        if rows:
            yield from page.table([*headings, "Best without it"], rows)
        note = "".join(_COLUMNS[heading] for heading in headings)
        hidden = {one.variable for one in findings} - {one.variable for one in shown}
        yield page.paragraph(note + self._rest(hidden), "dim")

    def _rest(self, hidden: set[str]) -> str:
        """Return the sentence about the findings that the table leaves out."""
        if not hidden:
            return ""
        text = f"--all shows {counted(len(hidden), 'more finding')}"
        unchecked = len(hidden.intersection(self._why.unchecked))
        if not unchecked:
            return f"{text}, which matter less."
        some = "all" if unchecked == len(hidden) else f"{unchecked:,} of them"
        return f"{text}, {some} unchecked."

    def _by_strength(self) -> list[Influence]:
        return sorted(self._why.findings, key=lambda one: -(one.log_ratio or 0))

    def _chance(self, one: Influence) -> float | None:
        """A likelihood's scale means nothing, so its greatest weight counts as 1."""
        scale = float(self._findings[one.variable].weights.max())
        return None if one.probability is None else one.probability / scale

    def _label(self, one: Influence) -> str:
        return self._unbroken(self._findings[one.variable])

    def _unbroken(self, finding: Finding) -> str:
        return finding_label(self._why.network, finding).replace(" ", NO_BREAK)

    def _states(self, assignment: Mapping[str, str]) -> Ints:
        variables = map(self._why.network.variables.__getitem__, self._why.query.explain)
        return np.array([v.states.index(assignment[v.name]) for v in variables], self._best.dtype)
