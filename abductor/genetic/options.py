"""What a user can set about the genetic algorithms."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from abductor.genetic.parameters import ENDLESS, PARAMETERS, flag
from abductor.model.errors import InputError
from abductor.model.network import Network

if TYPE_CHECKING:
    from abductor.genetic.custom import Crossover, Mutation
    from abductor.genetic.schedule import Schedule

_PAPER_SHARES = {"survivor_share": 0.5, "crossover_share": 0.35, "mutation_share": 0.15}
_ROUNDING = 1e-9
_METHODS_USING = {"schedule": ("arsga",), "crossover": ("ga",), "mutation": ("ga",)}


@dataclass(frozen=True, slots=True)
class GeneticOptions:
    """None stands for the default. `PARAMETERS` says what each number means."""

    population: int | None = None
    generations: int | None = None
    mutation_rate: float | None = None
    sampled_share: float | None = None
    survivor_share: float | None = None
    crossover_share: float | None = None
    mutation_share: float | None = None
    crossover_rate: float | None = None
    schedule: Schedule | None = None
    """A path or a shipped schedule's name may be given: it is read at once, as UTF-8."""
    max_evaluations: int | None = None
    crossover: Crossover | None = None
    mutation: Mutation | None = None

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            if name in PARAMETERS:
                object.__setattr__(self, name, PARAMETERS[name].range.checked(name, value))
            elif name != "schedule":
                if not callable(value):
                    raise InputError(f"{name} must be a function, not {value!r}")
            elif isinstance(value, str | os.PathLike):
                from abductor.genetic.schedule_file import read_schedule

                object.__setattr__(self, name, read_schedule(value))
        if self.mutation and self.mutation_rate is not None:
            raise InputError("mutation_rate is for the built-in mutation, not one of your own")
        self.shares()

    @property
    def given(self) -> dict[str, Any]:
        """The options that were set."""
        values = ((name, getattr(self, name)) for name in self.__slots__)
        return {name: value for name, value in values if value is not None}

    def last_generation(self, default: int) -> int:
        """A budget of evaluations takes the place of `default`."""
        if self.generations is not None:
            return self.generations
        return ENDLESS if self.max_evaluations else default

    def shares(self) -> list[float]:
        """Survivors, crossover, mutation. Those not set divide the rest as the paper does."""
        given = self.given
        rest = 1 - sum(given.get(name, 0) for name in _PAPER_SHARES)
        unset = sum(share for name, share in _PAPER_SHARES.items() if name not in given)
        if rest < -_ROUNDING or (rest > _ROUNDING and not unset):
            raise InputError(f"{', '.join(_PAPER_SHARES)} must add up to 1, not {1 - rest:g}")
        scale = max(rest, 0) / (unset or 1)
        return [given.get(name, scale * share) for name, share in _PAPER_SHARES.items()]

    def check_use(self, method: str) -> None:
        """Refuse an option that `method` would ignore."""
        for name in self.given:
            if method not in methods_using(name):
                raise unused_error(name, method)

    def check_network(self, network: Network) -> None:
        """Refuse a schedule that does not fit `network`, ahead of many queries."""
        if self.schedule:
            self.schedule.groupings(network)


def methods_using(option: str) -> tuple[str, ...]:
    return _METHODS_USING.get(option) or PARAMETERS[option].methods


def unused_error(option: str, method: str) -> InputError:
    spelled = option if option in ("crossover", "mutation") else flag(option)
    needed = " or ".join(", ".join(methods_using(option)).rsplit(", ", 1))
    return InputError(f"{spelled} needs --method {needed}, not {method}")
