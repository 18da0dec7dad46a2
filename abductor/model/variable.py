"""A variable: its states, what its file or model says about them, and which one a value means."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from numbers import Number
from typing import Any

import numpy as np

from abductor.model.errors import InputError
from abductor.model.intervals import Interval as Interval
from abductor.model.intervals import (
    is_ambiguous,
    ranges_in,
    read_number,
    read_range,
    thousands_advice,
)
from abductor.model.names import Names, fold

_BOOLEANS = {"false": 0, "true": 1}
_TRUTH_OF_WORD = _BOOLEANS | {"no": 0, "yes": 1, "absent": 0, "present": 1}


@dataclass(frozen=True)
class Variable:
    """Each tuple but `faults` is empty, or has an item for each state."""

    name: str
    states: tuple[str, ...]
    caption: str = ""
    state_captions: tuple[str, ...] = ()
    intervals: tuple[Interval, ...] = ()
    """As the file gives them."""
    state_objects: tuple[Hashable, ...] = ()
    """The states as a Python model holds them, where they are not all text."""
    faults: tuple[int, ...] = ()
    """The states that the file marks as faults."""
    is_target: bool = False
    """Whether the file marks it as a target of diagnosis."""
    cost: float | None = None
    """Of observing it, if the file says."""
    is_observation: bool = False
    """Whether the file marks it as something that can be observed."""
    default_state: int | None = None
    """The state that the file takes as observed until a finding is given."""

    @cached_property
    def state_names(self) -> Names:
        return Names(self.states, self.name, "state", self.state_captions)

    @cached_property
    def ranges(self) -> tuple[Interval, ...]:
        """What each state stands for if the variable is a measurement, and else nothing."""
        # A `pd.Interval` is named by its range.
        return self.intervals or ranges_in(self.states) or ranges_in(self.state_captions)

    @cached_property
    def borders(self) -> list[float]:
        """Of a measurement, in order. All numbers between two neighbours mean the same."""
        if not self.ranges:
            return []
        named = map(read_number, (*self.states, *self.state_captions))
        ends = (end for interval in self.ranges for end in interval[:2])
        return sorted({*ends, *(number for number in named if number is not None)})

    @cached_property
    def known_findings(self) -> dict[Hashable, Any]:
        """Where `evidence` keeps what it has worked out for this variable."""
        return {}

    def state_of(self, value: object, decimal_mark: str = ".") -> int:
        """The position of the one state that `value` means, or an error that says why none."""
        if (state := self.object_state(value)) is not None:
            return state
        if isinstance(value, list | dict | set):
            raise InputError(f"{self.name} needs a state or a list of states, not {value!r}")
        text = str(value)
        if (state := self.state_names.spelled(text)) is not None:
            return state
        number = read_number(text.strip(), decimal_mark)
        meaning = number if number is not None else _BOOLEANS.get(fold(text), read_range(text))
        if len(alike := self._by_meaning.get(meaning, [])) == 1:
            return alike[0]
        if (state := self.state_names.find(text)) is not None:
            return state
        is_measurement = number is not None and bool(self.ranges)
        if not is_measurement and (truth := _truth(text, decimal_mark)) in self._by_truth:
            return self._by_truth[truth]
        if not self.ranges:
            return self.state_names.index(text)
        if number is not None:
            return self._measured(number, text.strip())
        if is_ambiguous(text.strip()):
            raise InputError(f"{self.name}={text.strip()} {thousands_advice(decimal_mark)}")
        raise InputError(
            f"{self.name} has no state {text[:80]!r}; give a plain number, "
            f"or {self.state_names.choices()}"
        )

    def object_state(self, value: object) -> int | None:
        """The state that is this very object of a Python model. Numbers go by their value."""
        if not self.state_objects or isinstance(value, str | Number | np.bool_):
            return None
        try:
            return self._by_object.get(value)
        except TypeError:  # Unhashable.
            return None

    @cached_property
    def _by_object(self) -> dict[object, int]:
        return {item: state for state, item in enumerate(self.state_objects)}

    @cached_property
    def _by_meaning(self) -> dict[float | Interval | None, list[int]]:
        """The states that stand for each number and each range, however they are spelled."""
        meanings: dict[float | Interval | None, list[int]] = {}
        for state, label in enumerate(self.states):
            item = self.state_objects[state] if self.state_objects else label
            number = int(item) if isinstance(item, bool | np.bool_) else read_number(label)
            own = {number, read_range(label), *self.intervals[state : state + 1]}
            for meaning in own - {None}:
                meanings.setdefault(meaning, []).append(state)
        return meanings

    @cached_property
    def _by_truth(self) -> dict[float | None, int]:
        """The states for 0 and 1, if the variable has just such a pair, as `no` and `yes` are."""
        for labels in (self.state_captions, self.states):
            if len(labels) == 2 and {*map(_truth, labels)} == {0, 1}:
                return {_truth(label): state for state, label in enumerate(labels)}
        return {}

    def _measured(self, number: float, text: str) -> int:
        """A range that surely holds the number comes before one whose border may hold it."""
        holds = [interval.holds(number) for interval in self.ranges]
        for claim in (True, None):
            if holds.count(claim) == 1:
                return holds.index(claim)
            if claim in holds:
                sides = " and ".join(compress(self.states, [held is claim for held in holds]))
                raise InputError(
                    f"{self.name}={text} is on the border of {sides}, which leave open where it "
                    "belongs; give the state"
                )
        raise InputError(f"{self.name}={text} is in no interval; {self.state_names.choices()}")


def _truth(text: str, decimal_mark: str = ".") -> float | None:
    """Return 1 for a word that affirms, 0 for one that denies, and a number as it is."""
    return _TRUTH_OF_WORD.get(fold(text), read_number(text.strip(), decimal_mark))
