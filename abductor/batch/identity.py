"""What makes two runs the same batch: all that decides its answers, and none of its limits."""

import hashlib
import json
from collections.abc import Callable
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from abductor.engine.solver import Solver
from abductor.formats.cases.source import CaseFile
from abductor.model.arrays import Floats
from abductor.model.network import Network
from abductor.model.noisy import NoisyMax
from abductor.model.query import Query

if TYPE_CHECKING:
    from abductor.genetic.schedule import Schedule

HASH_DIGITS = 32

_OPERATORS = ("crossover", "mutation")
_CASES_TRIED = 16
_INDIVIDUALS_TRIED = 512


def network_hash(
    network: Network, numbers_of: Callable[[NoisyMax], Floats] = attrgetter("draws")
) -> str:
    """Of the variables, states and tables: it does not depend on the file's name."""
    structure = {
        "variables": [(variable.name, variable.states) for variable in network.variables],
        "scopes": [factor.scope for factor in network.factors],
        "is_bayesian": network.is_bayesian,
    }
    digest = hashlib.sha256(json.dumps(structure).encode())
    for factor in network.factors:
        numbers = numbers_of(factor) if isinstance(factor, NoisyMax) else factor.table
        digest.update(numbers.astype("<f8", copy=False).tobytes())
    return digest.hexdigest()[:HASH_DIGITS]


def query_hash(solver: Solver, cases: CaseFile) -> str:
    """Stored batches depend on these names and values. A new entry must be None by default."""
    settings, explain, columns = solver.settings, solver.explain, cases.columns
    variables, filter = solver.network.variables, settings.filter
    genetic = settings.genetic.given
    genetic |= {kind: True for kind in _OPERATORS if kind in genetic}
    if "schedule" in genetic:
        genetic = genetic | {"schedule": _schedule(genetic["schedule"])}
    query = {
        "evidence": findings_of(solver),
        "named": explain.named,
        "roots": explain.roots,
        "defaults": [(v, f.state) for v, f in explain.default_findings.items()] or None,
        "normal": sorted((v, flags.tolist()) for v, flags in (explain.normal or {}).items()),
        "k": settings.most_explanations,
        "mass": settings.mass and float(settings.mass),
        "method": settings.method,
        "seed": int(settings.seed),
        "genetic": genetic,
        "max_faults": None if filter.max_faults is None else int(filter.max_faults),
        "minimal": filter.minimal or None,
        "distance": int(filter.distance),
        "joint_only": settings.joint_only or None,
        "posteriors": settings.posteriors or None,
        "id": columns.roles.id,
        "keep": columns.keep,
        "truth": columns.truth,
        "observable": sorted(columns.observable),
        "intervals": [variables[v].intervals for v in sorted(columns.observable)],
    }
    return _hash({name: value for name, value in query.items() if value is not None})


def findings_of(solver: Solver) -> list[object]:
    return [(v, f.state, f.is_soft, f.weights.tolist()) for v, f in solver.evidence.items()]


def operators_hash(solver: Solver, cases: CaseFile) -> str:
    """Return the hash of the user's own crossover and mutation, or "" if there are none.

    They are tried on populations that have the genes of the first few cases.
    """
    options = solver.settings.genetic
    operators = {kind: options.given[kind] for kind in _OPERATORS if kind in options.given}
    if not operators:
        return ""
    from abductor.batch.operators import describe

    shapes = set()
    for row in islice(cases.rows(), _CASES_TRIED):
        if isinstance(query := solver.query(cases.reader.read(row).findings), Query):
            shapes.add(tuple(solver.network.cards[variable] for variable in query.explain))
    cards = [np.array(shape, np.intp) for shape in sorted(shapes) if shape]
    individuals = options.population or _INDIVIDUALS_TRIED
    return _hash({kind: describe(kind, f, cards, individuals) for kind, f in operators.items()})


def _hash(content: object) -> str:
    text = json.dumps(content, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:HASH_DIGITS]


def _schedule(schedule: Schedule) -> object:
    hierarchies = [
        (each.variables, [[(g.name, g.members) for g in level] for level in each.levels])
        for each in schedule.hierarchies
    ]
    stages = [(s.generation, [(t.variables, t.level) for t in s.settings]) for s in schedule.stages]
    return schedule.parameters, hierarchies, stages
