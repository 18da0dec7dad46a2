"""Explanations in words: by their states, by their faults, or by how they differ from rank 1."""

import math
from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise

import numpy as np

from abductor.cli.render.page import NO_BREAK, Page, Word
from abductor.diagnosis.marks import MOST_STATES, Marks, Support
from abductor.model.arrays import Bools, Ints
from abductor.model.evidence import Finding
from abductor.model.names import Names
from abductor.model.network import Network
from abductor.model.result import Result

_MARKS = {
    Support.RAISED: (" (+)", "bold yellow"),
    Support.UNMOVED: (" (=)", "cyan"),
    Support.LOWERED: (" (-)", "magenta"),
    None: ("", "yellow"),
}
_LONGEST_CAPTION = 40
_FEW_FAULTS = 3  # A list of faults may be this much longer than the list of changes would be.
_FEW_VARIABLES = 4  # Every row can name them all.
_MOST_NAMED = 32
_EXPECTED = 0.9  # A long explanation only counts the states whose prior is at least this.
_MOST_IN_SENTENCE = 4
_STATES_AT_ONCE = 2**18


def variable_label(network: Network, variable: int) -> str:
    own = network.variables[variable]
    return _label(own.name, own.caption, network.variable_names, variable)


def state_label(network: Network, variable: int, state: int) -> str:
    own = network.variables[variable]
    caption = own.state_captions[state] if own.state_captions else ""
    return _label(own.states[state], caption, own.state_names, state)


def pair_label(network: Network, variable: int, state: int) -> str:
    return f"{variable_label(network, variable)}={state_label(network, variable, state)}"


def finding_label(network: Network, finding: Finding) -> str:
    if finding.state is not None and not finding.is_soft:
        return pair_label(network, finding.variable, finding.state)
    rest = finding.text.removeprefix(network.variables[finding.variable].name)
    return variable_label(network, finding.variable) + rest


def _label(name: str, caption: str, names: Names, position: int) -> str:
    """A caption helps if it is short, and can be typed in the name's place."""
    helps = 0 < len(caption) <= _LONGEST_CAPTION and names.find(caption) == position
    return caption if helps else name


class Wording:
    """One way to word the explanations of `result`, chosen for those that are `shown`.

    Every state of the explained variables has a number: its variable's offset plus its own.
    """

    def __init__(
        self, page: Page, result: Result, marks: Marks, shown: Ints, show_all: bool, no_fault: str
    ) -> None:
        """`no_fault` is the text for an explanation whose states are all known to be normal."""
        network, explain = result.network, result.query.explain
        self._page, self._network, self._marks = page, network, marks
        self._best, self._show_all = result.states[0], show_all
        self._word, self._aside = cache(self._new_word), cache(partial(page.word, style="dim"))
        self._word_plus = cache(self._new_word_plus)
        cards = np.array([network.cards[variable] for variable in explain], np.intp)
        self._offsets = cards.cumsum() - cards
        self._pairs = [(v, state) for v in explain for state in range(network.cards[v])]
        self._is_fault = np.array([marks.is_fault(*pair) for pair in self._pairs], bool)
        self._urgencies = np.array([self._urgency(*pair) for pair in self._pairs])
        self.is_assumed = result.assumed_normal is not None
        """Whether a filter assumed some normal states, so that no state is called a fault."""
        self._no_fault = "as assumed" if self.is_assumed else no_fault
        counts = np.zeros(len(self._pairs), np.intp)
        for numbers in self._blocks(shown):
            counts += np.bincount(numbers.ravel(), minlength=len(counts))
        by_urgency = self._urgencies.argsort(kind="stable")
        self.faults = [self._pairs[n] for n in by_urgency if self._is_fault[n] and counts[n]]
        """Those that are shown, as (variable, state)."""
        # Where a variable is in one normal state here and in another there, the faults don't tell.
        owners = np.arange(len(explain)).repeat(cards)
        normal_counts = np.bincount(owners[~self._is_fault & (counts > 0)], minlength=len(explain))
        self._tells = self._is_fault | (normal_counts[owners] > 1)
        changes = len(explain) - counts[self._offsets + self._best].sum() / len(shown)
        few = max(changes + _FEW_FAULTS, 0 if result.query.normal is None else MOST_STATES)
        has_few = counts[self._tells].sum() / len(shown) <= few
        self.is_plain = len(explain) == 1
        is_short = len(explain) <= _FEW_VARIABLES
        can_count = all(v in marks.normal for v in explain) and not (self.is_assumed and is_short)
        self.is_by_faults = has_few and can_count and len(explain) > 1 and not show_all
        self._names_all = is_short and not self.is_by_faults
        self.is_whole = self._names_all or self.is_by_faults
        """Whether an explanation is told by itself, and not by how it differs from another."""
        self.heading = "Explanation"
        if self.is_plain:
            self.heading = variable_label(network, explain[0])
        elif self.is_by_faults:
            self.heading = "Not as assumed" if self.is_assumed else "Faults"

    def cells(self, states: Ints) -> Iterator[list[Word]]:
        """The words for each row of `states`."""
        for numbers in self._blocks(states):
            if self._names_all:
                nothing = [self._aside("nothing is left to explain")]
                yield from ([*map(self._word, row)] or nothing for row in numbers.tolist())
            elif self.is_by_faults:
                told = self._picked(numbers, self._tells[numbers])
                yield from map(
                    self._by_faults, told, self._is_fault[numbers].sum(axis=1).tolist(), strict=True
                )
            else:
                changes = self._picked(numbers, numbers != self._offsets + self._best)
                yield from (self._by_changes(own) if own else self._whole() for own in changes)

    def phrase(self, states: Ints, other: Ints) -> str:
        """One explanation in a sentence that sets it against `other`."""
        numbers = (self._offsets + states)[None]
        is_told = self._tells[numbers] if self.is_by_faults else (states != other)[None]
        told = numbers[0].tolist() if self._names_all else next(self._picked(numbers, is_told))
        texts = [self._text(n).replace(" ", NO_BREAK) for n in told[:_MOST_IN_SENTENCE]]
        texts += [f"{len(told) - len(texts):,} more"] * (len(told) > len(texts))
        return (" + " if self.is_by_faults else ", ").join(texts) or self._no_fault

    def marked(self, variable: int, state: int) -> Word:
        """As it is shown in the list, under its variable's name."""
        mark, style = _MARKS[self._marks.support(variable, state)]
        mark = "" if self.is_plain or self.is_by_faults else mark
        return self._page.word(pair_label(self._network, variable, state) + mark, style)

    def _urgency(self, variable: int, state: int) -> float:
        """Return the state's place in a list, the lowest first.

        Faults come first, by how far the evidence supports them, and normal states last. Between
        them are the states of which neither is known, by their priors.
        """
        marks = self._marks
        if marks.is_fault(variable, state):
            return -(marks.lift(variable, state) or 1.0)
        if variable in marks.normal:
            return math.inf
        if variable in marks.priors:
            return float(marks.priors[variable][state])
        return math.nextafter(_EXPECTED, 0)

    def _text(self, number: int) -> str:
        return pair_label(self._network, *self._pairs[number])

    def _new_word(self, number: int) -> Word:
        if self.is_plain:
            return self._page.word(state_label(self._network, *self._pairs[number]))
        if self._is_fault[number]:
            return self.marked(*self._pairs[number])
        return self._page.word(self._text(number))

    def _new_word_plus(self, number: int) -> Word:
        (text, width), (plus, _) = self._word(number), self._aside("+")
        return text + " " + plus, width + 2

    def _by_faults(self, numbers: list[int], count: int) -> list[Word]:
        faults = numbers[:count][:_MOST_NAMED]
        words = [*map(self._word_plus, faults[:-1])]
        words.append(self._word(faults[-1]) if faults else self._page.figure(self._no_fault))
        if count > _MOST_NAMED:
            words.append(self._aside(f"and {count - _MOST_NAMED:,} more"))
        if others := numbers[count:]:
            words += self._aside("with"), *self._page.listed([*map(self._text, others)], "dim")
        return words

    def _by_changes(self, numbers: list[int]) -> list[Word]:
        most = len(numbers) if self._show_all else MOST_STATES
        words = [self._aside("as 1, but"), *map(self._word, numbers[:most])]
        if len(numbers) > most:
            words.append(self._aside(f"and {len(numbers) - most:,} more changes"))
        return words

    def _whole(self) -> list[Word]:
        """Return rank 1. A long one leads with its most telling states, and counts the others."""
        numbers = self._offsets + self._best
        if len(numbers) > MOST_STATES:
            numbers = numbers[self._urgencies[numbers].argsort(kind="stable")]
        if len(numbers) <= MOST_STATES or self._show_all:
            return [self._word(number) for number in numbers.tolist()]
        urgencies = self._urgencies[numbers]
        normal = int(np.count_nonzero(urgencies == math.inf))
        shown = len(numbers) - normal
        if shown > _MOST_NAMED:
            shown = int(np.clip(np.count_nonzero(urgencies < _EXPECTED), 1, _MOST_NAMED))
        is_expected = shown < len(numbers) and urgencies[shown] >= _EXPECTED
        more = f"more, each at least {_EXPECTED:.0%} likely beforehand" if is_expected else "more"
        rest = {more: len(numbers) - shown - normal}
        rest["as assumed" if self.is_assumed else "normal"] = normal
        words = [*map(self._word, numbers[:shown].tolist())]
        for kind, count in rest.items():
            if count:
                words.append(self._aside(f"and {count:,} {kind}" if words else f"{count:,} {kind}"))
        return words + ([self._aside("(--all shows them)")] if shown < len(numbers) else [])

    def _blocks(self, states: Ints) -> Iterator[Ints]:
        run = _STATES_AT_ONCE // (len(self._offsets) + 1) + 1
        return (states[start : start + run] + self._offsets for start in range(0, len(states), run))

    def _picked(self, numbers: Ints, is_picked: Bools) -> Iterator[list[int]]:
        """Some states of each row, the most urgent first."""
        rows, picked = is_picked.nonzero()[0], numbers[is_picked]
        listed = picked[np.lexsort((self._urgencies[picked], rows))].tolist()
        ends = rows.searchsorted(np.arange(len(numbers) + 1)).tolist()
        return (listed[start:end] for start, end in pairwise(ends))
