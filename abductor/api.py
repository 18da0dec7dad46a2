"""The public functions. Each imports what only it needs, so that one query starts quickly."""

# The annotations stay text, so that `inspect.signature` needs none of the late imports.
from __future__ import annotations

import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from abductor.diagnosis.additions import diagnosing
from abductor.diagnosis.normal import NormalLike
from abductor.engine.memory import reuse_freed_memory
from abductor.engine.preparation import prepare
from abductor.engine.settings import Watcher, settings_from
from abductor.engine.solver import Answer, Solver
from abductor.formats.networks.loading import read_network
from abductor.formats.text import FilePath, listed
from abductor.model.budget import Budget
from abductor.model.compiled import warning_if_slow
from abductor.model.errors import NetworkWarning
from abductor.model.evidence import Labelled, evidence_from
from abductor.model.network import Network
from abductor.model.query import Query, default_findings, explanation_set
from abductor.model.result import Result
from abductor.model.shipped import SOURCE_PREFIX

if TYPE_CHECKING:
    from abductor.batch.records import Summary
    from abductor.diagnosis.information import Observation
    from abductor.diagnosis.why import Why
    from abductor.experiments.compare import Comparison
    from abductor.experiments.scorer import Scorer

type NetworkLike = Any
"""A `Network`, the name of one that ships, the path of a file, or a pgmpy model."""
type Patterns = str | Iterable[str]
"""Names, or glob patterns."""


def kmpe(
    network: NetworkLike,
    evidence: Labelled | None = None,
    explain: Patterns | None = None,
    k: int | None = None,
    *,
    likelihood: Labelled | None = None,
    **options: Any,
) -> Result:
    """The `k` most probable explanations of the evidence, 10 by default.

    `evidence` maps a variable to a state, to a list of states, or to "!=STATE". `likelihood` maps
    one to a weight for each state. `explain` holds names or glob patterns; by default it is the
    model's targets, or else every unobserved variable. The other options are those of the command
    line: `mass`, `normal`, `max_faults`, `posteriors`, `method`, `time_limit` and so on.

    >>> result = kmpe("asia", {"xray": "yes", "smoke": "yes"}, ["lung", "tub"], k=1)
    >>> result.explanations[0].assignment
    {'lung': 'yes', 'tub': 'no'}
    """
    given = {"evidence": evidence, "likelihood": likelihood}
    solver, query, budget = _one_case(network, explain, k, **given, **options)
    return solver.solve(query, budget=budget)


def compile(
    network: NetworkLike,
    explain: Patterns | None = None,
    k: int | None = None,
    *,
    evidence: Labelled | None = None,
    likelihood: Labelled | None = None,
    explain_roots: bool = False,
    explain_targets: bool = False,
    normal: NormalLike | None = None,
    zero_rows: str | None = None,
    **options: Any,
) -> Solver:
    """A solver for many cases with the same options: call it with the evidence of each.

    The options are those of `kmpe`, whose `evidence` and `likelihood` hold for every case.

    >>> solver = compile("asia", ["lung", "tub"], k=1)
    >>> solver({"xray": "yes", "smoke": "yes"}).explanations[0].assignment
    {'lung': 'yes', 'tub': 'no'}
    """
    network = _as_network(network, zero_rows)
    shared = evidence_from(network, evidence, likelihood)
    chosen = explanation_set(network, explain, explain_roots, explain_targets)
    solver = Solver(network, shared, chosen, settings_from(k=k, **options))
    return diagnosing(solver, normal)


@warning_if_slow
def why(
    network: NetworkLike,
    evidence: Labelled | None = None,
    explain: Patterns | None = None,
    k: int | None = None,
    *,
    hypothesis: Labelled | None = None,
    **options: Any,
) -> Why:
    """The result of `kmpe`, with rank 1 set against the best explanation that fits `hypothesis`.

    Without a hypothesis the rival is rank 2. The other options are those of `kmpe`.

    >>> answer = why("asia", {"xray": "yes", "smoke": "yes"}, "lung", hypothesis={"lung": "no"})
    >>> answer.rival.rank, [(f.variable, round(f.log_ratio, 1)) for f in answer.findings]
    (2, [('xray', 2.8), ('smoke', 0.6)])
    """
    from abductor.diagnosis import why as reasons

    solver, query, budget = _one_case(network, explain, k, evidence=evidence, **options)
    supposed = evidence_from(solver.network, hypothesis)
    return reasons.why(solver, query, supposed, Watcher(), budget)


@warning_if_slow
def next_observations(
    result: Result,
    candidates: Patterns | None = None,
    *,
    costs: FilePath | Labelled | None = None,
    time_limit: float | None = None,
    memory_limit: int | str | None = None,
) -> list[Observation]:
    """Rank `candidates`, names or glob patterns, by what they tell about the suspects of `result`.

    Where it has no suspects, they are ranked by what they tell about its explanations. Each
    outcome favours a rank of `result`. `costs` is a file or a mapping from names. If a limit leaves
    candidates out, a warning says so.
    """
    from abductor.diagnosis import information
    from abductor.diagnosis.suspects import UNCHECKED, suspects_of

    network = result.network
    settings = settings_from(time_limit=time_limit, memory_limit=memory_limit)
    budget = settings.budget()
    chosen = information.candidates_of(network, result.query, candidates)
    prices = information.costs_of(network, costs)
    result = information.with_probabilities(result, settings, budget)
    if (suspects := suspects_of(network, result.query, budget.share(0.3))) is None:
        _warn(UNCHECKED)
    ranked = information.rank_by_suspects(result, suspects, chosen, prices, settings, budget)
    if len(ranked) < len(chosen):
        _warn(f"the limits left {len(chosen) - len(ranked):,} candidates out")
    return ranked


def kmpe_many(
    network: NetworkLike,
    cases: Iterable[Mapping[str, object]],
    explain: Patterns | None = None,
    k: int | None = None,
    **options: Any,
) -> Iterator[Answer]:
    """For each case in turn its `Result` or, if it is bad or impossible, its `AbductorError`.

    A case maps variables to what a cell of a table may hold, to a list of states, or to
    `{"likelihood": weights}`; None and NaN mean not observed. The options are those of `kmpe`,
    whose `evidence` and `likelihood` hold for every case. Cases are read a few thousand ahead.

    >>> cases = [{"xray": "yes", "smoke": "yes"}, {"xray": "no", "smoke": None}]
    >>> [result.explanations[0].assignment for result in kmpe_many("asia", cases, "lung")]
    [{'lung': 'yes'}, {'lung': 'no'}]
    """
    from abductor.batch.many import answer_mappings

    return answer_mappings(compile(network, explain, k, **options), iter(cases))


def kmpe_frame(
    network: NetworkLike,
    frame: Any,
    explain: Patterns | None = None,
    k: int | None = None,
    *,
    id: str | None = None,
    keep: Patterns | None = None,
    truth: Patterns | None = None,
    ignore: Patterns | None = None,
    **options: Any,
) -> Any:
    """A DataFrame with the columns of a batch's CSV: a row for each case of `frame` and each rank.

    It keeps the index of `frame`, and has the model's own state objects. The other options are
    those of `kmpe`.

    >>> import pandas
    >>> frame = pandas.DataFrame({"xray": ["yes", "no"], "smoke": ["yes", None]}, ["a", "b"])
    >>> kmpe_frame("asia", frame, "lung", k=1)["lung"].to_dict()
    {'a': 'yes', 'b': 'no'}
    """
    from abductor.batch.many import answer_frame
    from abductor.formats.cases.frames import read_frame

    solver = compile(network, explain, k, **options)
    _warn_of_caveat(solver)
    cases = read_frame(
        frame, solver.network, id=id, **_given(keep=keep, truth=truth, ignore=ignore)
    )
    return answer_frame(solver, cases.frame, cases)


@warning_if_slow
def run_batch(
    network: NetworkLike,
    cases: FilePath,
    output: FilePath,
    explain: Patterns | None = None,
    k: int | None = None,
    *,
    id: str | None = None,
    keep: Patterns | None = None,
    truth: Patterns | None = None,
    ignore: Patterns | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
    shard: str | None = None,
    overwrite: bool = False,
    retry: bool = False,
    same_operators: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[Summary], object] | None = None,
    **options: Any,
) -> Summary:
    """Answer every row of the file `cases` into the file `output`, as `abductor batch` does.

    The other options are those of `kmpe`. After any stop, the same call carries on where it was.
    `same_operators` vouches that your `crossover` and `mutation` are those that began the output.
    """
    from abductor.batch.destination import Destination
    from abductor.batch.pools import Workers
    from abductor.batch.run import BatchWatcher, run
    from abductor.formats.cases.tables import open_cases

    destination = Destination(output, format, shard, overwrite, retry, same_operators)
    destination.check(network, cases)
    solver, workers = compile(network, explain, k, **options), Workers(jobs, scheduler)
    _warn_of_caveat(solver)
    reading = _given(keep=keep, truth=truth, ignore=ignore, sheet=sheet, encoding=encoding)
    with open_cases(cases, solver.network, id, **reading) as file:
        return run(solver, file, destination, workers, BatchWatcher(_warn, on_progress))


def merge_shards(
    shards: Iterable[FilePath], output: FilePath, *, overwrite: bool = False
) -> Summary:
    """Write the rows of all the `shards` of one batch to `output`, in the order of the input.

    Nothing is written if a shard is missing, unfinished, repeated, damaged or of another batch.
    """
    from abductor.batch.merge import merge

    return merge(shards, output, overwrite, _warn)


def scorer(
    network: NetworkLike,
    evidence: Labelled | None = None,
    explain: Patterns | None = None,
    *,
    likelihood: Labelled | None = None,
    explain_roots: bool = False,
    explain_targets: bool = False,
    zero_rows: str | None = None,
    memory_limit: int | str | None = None,
) -> Scorer:
    """The fitness function of a query given as to `kmpe`: ln P(individual, evidence).

    >>> score = scorer("asia", {"xray": "yes"}, ["lung", "tub"])
    >>> score([[0, 1], [1, 1]]).round(2).tolist()
    [-2.93, -3.06]
    """
    from abductor.experiments.scorer import Scorer

    solver = compile(
        _as_network(network, zero_rows),
        explain,
        evidence=evidence,
        likelihood=likelihood,
        explain_roots=explain_roots,
        explain_targets=explain_targets,
        memory_limit=memory_limit,
    )
    query = solver.explain.given(solver.network, solver.evidence)
    return Scorer(solver.network, query, solver.settings)


@warning_if_slow
def compare(
    network: NetworkLike,
    evidence: Labelled | None = None,
    explain: Patterns | None = None,
    k: int | None = None,
    *,
    likelihood: Labelled | None = None,
    explain_roots: bool = False,
    explain_targets: bool = False,
    zero_rows: str | None = None,
    methods: str | Sequence[str] | None = None,
    schedules: FilePath | Sequence[FilePath] | None = None,
    grid: Mapping[str, Iterable[float]] | None = None,
    experiment: FilePath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Comparison:
    """Run `methods`, and ARSGA with each of `schedules`, many times on a query given as to `kmpe`.

    Whatever is given wins over the YAML file `experiment`. The other options are those of the
    command line: `runs`, `seed`, `time_limit`, `max_evaluations`, `population` and so on. As there,
    `method` and `schedule` may stand for `methods` and `schedules`.

    >>> comparison = compare("asia", {"xray": "yes"}, methods="ga", runs=3)
    >>> float(comparison.runs["ga"].mean("top1")[-1])
    100.0
    """
    from abductor.batch.pools import Workers
    from abductor.experiments.compare import run_experiment
    from abductor.experiments.experiment import Experiment, read_experiment
    from abductor.genetic.schedule_file import read_schedule

    network = _as_network(network, zero_rows)
    chosen: dict[str, Any] = {"explain_roots": explain_roots, "explain_targets": explain_targets}
    solver = compile(network, explain, evidence=evidence, likelihood=likelihood, **chosen)
    base = Experiment() if experiment is None else read_experiment(experiment, network)
    methods = [*_several(methods), *_several(options.pop("method", None))]
    schedules = [*_several(schedules), *_several(options.pop("schedule", None))]
    amended = base.amended(
        solver.evidence,
        solver.explain,
        [name for names in methods for name in names.split(",")],
        [read_schedule(schedule) for schedule in schedules],
        (grid or {}).items(),
        k=k,
        **options,
    )
    return run_experiment(network, amended, Workers(jobs, scheduler), Watcher(), _warn)


def load(
    source: FilePath,
    *,
    format: str | None = None,
    encoding: str | None = None,
    zero_rows: str | None = None,
) -> Network:
    """Read a BIF, XMLBIF, NET, XDSL, DNE or UAI file, or a shipped network such as "alarm".

    `zero_rows` says what a table's row of zeros means: "impossible" or "uniform".
    """
    reuse_freed_memory()
    network = read_network(
        source, format=format, encoding=encoding, zero_rows=zero_rows, finish=prepare
    )
    if defaults := [finding.text for finding in default_findings(network).values()]:
        notice = f"the file's default observation is used until one is given: {listed(defaults)}"
        network = replace(network, notices=(*network.notices, notice))
    for notice in network.notices:
        _warn(f"{network.name}: {notice}", NetworkWarning)
    return network.laid_out()


def from_pgmpy(model: Any, *, zero_rows: str | None = None) -> Network:
    """Convert a `DiscreteBayesianNetwork` or a `DiscreteMarkovNetwork`, checked as a file is."""
    with np.errstate(all="ignore"):
        from abductor.formats.networks.pgmpy_bridge import convert_model

        return prepare(convert_model(model), zero_rows)


def noisy_or(
    priors: Mapping[str, float],
    leaks: Mapping[str, float] | float,
    links: Iterable[tuple[str, str, float]],
    *,
    name: str | None = None,
) -> Network:
    """A network of causes and their effects, each of which is "present" or "absent".

    `priors` gives the probability of each cause, and `leaks` that of each effect when no cause is
    present, or one number for all. Each link is (cause, effect, the probability that this cause
    alone brings the effect about). Series serve as mappings, and a DataFrame as the links.

    >>> noisy_or({"flu": 0.05}, {"fever": 0.01}, [("flu", "fever", 0.8)], name="clinic")
    <Network clinic: 2 variables>
    """
    from abductor.formats.networks.two_layer import two_layer_network

    with np.errstate(all="ignore"):
        network = two_layer_network(priors, leaks, links)
        return prepare(replace(network, name=name or "network"), None)


def _warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Issue a warning that points at the user's own line."""
    warnings.warn(message, category, skip_file_prefixes=(SOURCE_PREFIX,))


def _warn_of_caveat(solver: Solver) -> None:
    """Say what the column of faults rests on, since a table has no place for that."""
    if caveat := solver.explain.given(solver.network, solver.evidence).caveat(solver.network):
        _warn(caveat)


def _given(**options: Any) -> dict[str, Any]:
    """Return the options that are not None, which stands for the default."""
    return {name: value for name, value in options.items() if value is not None}


def _several(given: Any) -> list[Any]:
    """Return a list of the names or paths given: none, one or many."""
    if given is None:
        return []
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def _as_network(network: NetworkLike, zero_rows: str | None = None) -> Network:
    if isinstance(network, Network):
        return prepare(network, zero_rows) if zero_rows else network
    read = load if isinstance(network, str | os.PathLike) else from_pgmpy
    return read(network, zero_rows=zero_rows)


def _one_case(network: NetworkLike, *given: Any, **options: Any) -> tuple[Solver, Query, Budget]:
    """The time limit also covers the priors that compiling may need."""
    network = _as_network(network, options.pop("zero_rows", None))
    start = time.perf_counter()
    solver = compile(network, *given, **options)
    budget = replace(solver.settings.budget(), deadline=start + solver.settings.seconds)
    return solver, solver.explain.given(network, solver.evidence), budget
