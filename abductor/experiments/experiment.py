"""An experiment: a query, the methods to compare on it, and how often each runs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from abductor.engine.methods import METHODS
from abductor.engine.settings import MOST_K
from abductor.formats.cases.queries import findings_in
from abductor.formats.documents import Document, Entry, Null
from abductor.formats.text import FilePath, LineError, naming
from abductor.genetic import config
from abductor.genetic.options import GeneticOptions, methods_using, unused_error
from abductor.genetic.parameters import ENDLESS, PARAMETERS, Range, flag
from abductor.genetic.schedule import Schedule
from abductor.genetic.schedule_file import read_schedule
from abductor.model import shipped
from abductor.model.errors import InputError
from abductor.model.evidence import Evidence, combine
from abductor.model.names import Names, fold
from abductor.model.network import Network
from abductor.model.query import ExplanationSet

_COUNTS = {
    "k": Range(int, 1, MOST_K),
    "runs": Range(int, 1, 10**6),
    "seed": Range(int, 0, 10**18),
    "every": Range(int, 1, 10**18),
}
_KEYS = ("evidence", "explain", "explain_roots", "methods", "grid", *_COUNTS, *PARAMETERS)
_METHODS = Names(METHODS, "compare", "method")
_GRID_NAMES = Names(PARAMETERS, "--grid", "parameter")
_MOST_COMBINATIONS = 10_000
_OPTIONS = (*PARAMETERS, "crossover", "mutation")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True, slots=True)
class Variant:
    """A method with its options."""

    name: str
    method: str
    options: GeneticOptions = field(default_factory=GeneticOptions)

    @classmethod
    def running(cls, method: str, schedule: Schedule | None = None) -> Variant:
        """Named after its schedule, or else its method."""
        method = list(METHODS)[_METHODS.index(method)]
        name = Path(schedule.source).stem if schedule else method
        return cls(name, method, GeneticOptions(schedule=schedule))

    def with_options(self, options: Mapping[str, Any]) -> Variant:
        """With those of `options` that its method reads."""
        return replace(self, options=GeneticOptions(**self._read(options)))

    def over(self, grid: Mapping[str, Sequence[float]]) -> Iterator[Variant]:
        """One for each combination of the values that its method reads."""
        grid = self._read(grid)
        for values in product(*grid.values()):
            point = dict(zip(grid, values, strict=True))
            name = " ".join([self.name, *[f"{name}={value}" for name, value in point.items()]])
            yield replace(self, name=name, options=replace(self.options, **point))

    def _read(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {
            name: value for name, value in options.items() if self.method in methods_using(name)
        }


@dataclass(frozen=True, slots=True, eq=False)
class Experiment:
    evidence: Evidence = field(default_factory=dict)
    explain: ExplanationSet = field(default_factory=lambda: ExplanationSet(is_default=True))
    listed: tuple[Variant, ...] = tuple(map(Variant.running, ("ga", "arsga")))
    defaults: Mapping[str, float] = field(default_factory=dict)
    """Parameters for the listed variants that do not set their own."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """Parameters that win over the variants' own."""
    grid: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Parameters of which every combination is run."""
    k: int = 50
    runs: int = 30
    seed: int = 0
    """Of the first run; each later one takes the next."""
    every: int | None = None
    """The generations between the rows of a report. By default there are about ten rows."""
    time_limit: float | None = None
    """For each run."""
    reference_time_limit: float | None = None
    memory_limit: int | str | None = None

    def __post_init__(self) -> None:
        for name, allowed in _COUNTS.items():
            if getattr(self, name) is not None:
                allowed.checked(name, getattr(self, name))

    @property
    def variants(self) -> list[Variant]:
        """The listed ones over the grid, with all their parameters and with names that differ."""
        overrides = dict(self.overrides)
        if (self.time_limit or math.inf) < math.inf or "max_evaluations" in {
            *overrides,
            *self.grid,
        }:
            overrides.setdefault("generations", ENDLESS)  # Equal budgets: every method uses it all.
        seen, variants = Counter[str](), list[Variant]()
        for listed in self.listed:
            tuned = listed.with_options({**self.defaults, **listed.options.given, **overrides})
            for variant in tuned.over(self.grid):
                seen[variant.name] += 1
                suffix = f" ({seen[variant.name]})" if seen[variant.name] > 1 else ""
                variants.append(replace(variant, name=variant.name + suffix))
        return variants

    def amended(
        self,
        evidence: Evidence,
        explain: ExplanationSet,
        methods: Sequence[str],
        schedules: Sequence[Schedule],
        grid: Iterable[tuple[str, Any]] = (),
        **options: Any,
    ) -> Experiment:
        """With whatever is given in the place of its own. Each schedule is one more ARSGA."""
        changes = {name: value for name, value in options.items() if value is not None}
        overrides = {name: changes.pop(name) for name in _OPTIONS if name in changes}
        varied = _grid(grid)
        for name in varied.keys() & overrides.keys():
            raise InputError(f"{flag(name)} is also in --grid; give it once")
        kept = {name: values for name, values in self.grid.items() if name not in overrides}
        listed = [Variant.running(method) for method in methods]
        if schedules:
            listed = [each for each in listed if each.method not in methods_using("schedule")]
            listed += [Variant.running("arsga", schedule) for schedule in schedules]
        chosen = tuple(listed) or self.listed
        _check_read([*overrides, *varied], chosen)
        return replace(
            self,
            evidence=evidence or self.evidence,
            explain=self.explain if explain.is_default and not self.explain.is_default else explain,
            listed=chosen,
            overrides=overrides,
            grid=varied or kept,
            **changes,
        )


def read_experiment(source: FilePath, network: Network, encoding: str | None = None) -> Experiment:
    """Read a YAML file or, given a bare name that is no file, the shipped one of that name."""
    document = config.read_config(source, shipped.CONFIGS / "experiments", encoding)
    with naming(source):
        found = config.keyed(document, "an experiment", _KEYS)
        fields: dict[str, Any] = {
            name: config.number(found[name], allowed)
            for name, allowed in _COUNTS.items()
            if name in found
        }
        if "evidence" in found and not isinstance(found["evidence"].value, Null):
            with config.at_line(found["evidence"].line):
                fields["evidence"] = combine(network, findings_in(network, found["evidence"].value))
        if "methods" in found:
            with config.at_line(found["methods"].line):
                fields["listed"] = tuple(
                    _variant(item, network, encoding, Path(source).parent)
                    for item in config.items(found["methods"], "methods")
                )
        if "grid" in found:
            with config.at_line(found["grid"].line):
                written = config.entries(found["grid"].value, "grid must map parameters to lists")
                fields["grid"] = _grid(
                    (each.key, config.texts(each, "numbers")) for each in written
                )
        defaults = config.parameters_in(found)
        experiment = Experiment(explain=_explained(found, network), defaults=defaults, **fields)
        for name in (*defaults, *experiment.grid):
            with config.at_line(found[name if name in defaults else "grid"].line):
                _check_read([name], experiment.listed)
    return experiment


def _grid(given: Iterable[tuple[str, Any]]) -> dict[str, list[float]]:
    """From parameters' names, each with its values as numbers or as text."""
    grid = {}
    for key, values in given:
        name = list(PARAMETERS)[_GRID_NAMES.index(key.strip().lstrip("-").replace("-", "_"))]
        if name in grid:
            raise InputError(f"--grid has {name} twice; list its values once, with commas")
        listed = [] if isinstance(values, str) or not isinstance(values, Iterable) else values
        grid[name] = list(dict.fromkeys(PARAMETERS[name].range.parsed(name, v) for v in listed))
        if not grid[name]:
            raise InputError(f"--grid needs a list of values for {name}, as in {name}=V1,V2")
    if math.prod(map(len, grid.values())) > _MOST_COMBINATIONS:
        raise InputError(f"--grid has more than the limit of {_MOST_COMBINATIONS:,} combinations")
    return grid


def _check_read(options: Iterable[str], variants: Sequence[Variant]) -> None:
    """Refuse an option that no variant would read."""
    for name in options:
        if not any(variant.method in methods_using(name) for variant in variants):
            raise unused_error(name, variants[0].method)


def _explained(found: Mapping[str, Entry], network: Network) -> ExplanationSet:
    roots = False
    if entry := found.get("explain_roots"):
        if fold(str(entry.value)) not in _TRUTHS:
            raise LineError("explain_roots must be true or false", entry.line)
        roots = _TRUTHS[fold(str(entry.value))]
    if entry := found.get("explain"):
        with config.at_line(entry.line):
            names = config.texts(entry, "names or glob patterns")
            return ExplanationSet.choose(network, names, roots)
    return ExplanationSet.choose(network, None, roots)


def _variant(item: Document, network: Network, encoding: str | None, folder: Path) -> Variant:
    if isinstance(item, str):
        return Variant.running(item)
    found = config.keyed(item, "a method", ("method", "name", "schedule", *PARAMETERS))
    with config.at_line(next((entry.line for entry in found.values()), None)):
        schedule = None
        if "schedule" in found:
            schedule = read_schedule(config.text(found["schedule"]), encoding, beside=folder)
        elif "method" not in found:
            raise InputError("a method needs `method` or `schedule`")
        method = config.text(found["method"]) if "method" in found else "arsga"
        variant = Variant.running(method, schedule)
        options = GeneticOptions(**config.parameters_in(found), schedule=schedule)  # type: ignore[arg-type]
        options.check_use(variant.method)
        options.check_network(network)
        name = config.text(found["name"]) if "name" in found else variant.name
    return Variant(name, variant.method, options)
