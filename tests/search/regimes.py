"""Tunings under which small networks take the paths of large ones, and draws to run them on."""

import itertools
from dataclasses import replace

import numpy as np

import abductor
from abductor.engine.settings import Watcher
from abductor.inference.costs import Tuning
from abductor.model.evidence import evidence_from
from abductor.model.network import Factor, Network
from abductor.model.variable import Variable
from tests.support import joint, random_network, random_query

SLOW = Tuning(
    exact_share=0.001, limit_growth=(1.5, 1.5), spare_rows=0, first_pass_work=1, diving_share=0
)
WALK = replace(SLOW, first_limit=1)
SPLIT = replace(SLOW, first_limit=2, widest_tree=0)

REGIMES = {
    "as shipped": (Tuning(), "widen"),
    "tree walk": (WALK, "tighten"),
    "postponed maxima": (replace(SLOW, first_limit=16), "widen"),
    "simplified": (replace(WALK, walks=1e6, exact_share=1e-9), "tighten"),
    "mini-buckets": (SPLIT, "tighten"),
    "dives": (replace(SPLIT, diving_share=0.01), "widen"),
    "swept mini-buckets": (replace(SPLIT, sweeping_work=0), "sweep"),
}
"""Each with a move that must be seen under it."""


def draw(seed, size=12):
    rng = np.random.default_rng(seed)
    network = random_network(rng, size, markov=seed % 5 == 0)
    asked = random_query(rng, network)
    k = int(rng.choice([1, 2, 3, 7, 30, 5000], p=[0.2, 0.2, 0.2, 0.2, 0.15, 0.05]))
    return network, asked, k, joint(network, asked["evidence"], asked["likelihood"])


def solved(network, asked, moves=None, patience=np.inf, **options):
    """The result, interrupted after `patience` checks. `moves` gets the names of those made."""
    solver = abductor.compile(network, asked["explain"], **options)
    findings = evidence_from(network, asked["evidence"], asked["likelihood"])
    checks = itertools.count()
    report = None if moves is None else lambda progress: moves.add(progress.stage)
    watcher = Watcher(lambda: next(checks) > patience, report)
    return solver.solve(solver.query(list(findings.values())), watcher)


def binary_network(factors):
    variables = tuple(Variable(f"v{v}", ("a", "b")) for v in range(len(factors)))
    return Network("long", variables, tuple(Factor(s, np.array(t)) for s, t in factors), True)
