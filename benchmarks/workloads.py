"""The queries that the benchmarks run: fresh seeded draws, or those of a suite folder."""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import abductor

NETWORKS = (
    *("alarm", "insurance", "hailfinder", "hepar2", "win95pts", "pathfinder", "andes", "water"),
    *("mildew", "barley", "pigs", "munin1", "munin2", "munin4", "diabetes", "link"),
)

load = cache(abductor.load)


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path
    evidence: dict[str, str]
    explain: list[str] | None
    k: int = 50
    best_known: list[float] = field(default_factory=list)


def pgmpy_network(name: str) -> Path:
    """One of the bnlearn networks that the pgmpy package ships."""
    return Path(find_spec("pgmpy").origin).parent / "utils" / "example_models" / f"{name}.bif.gz"


def sample_case(network: abductor.Network, rng: np.random.Generator) -> list[int]:
    states = [0] * len(network.variables)
    for variable in network.topological_order:
        row = network.factors[variable].table[tuple(states[p] for p in network.parents(variable))]
        states[variable] = rng.choice(len(row), p=row)
    return states


def fresh(seed: int) -> Iterator[Workload]:
    """Evidence sampled from each network, on leaves first; explanation sets drawn at random."""
    for number, name in enumerate(NETWORKS):
        path = pgmpy_network(name)
        network = load(path)
        variables, size = network.variables, len(network.variables)
        findings = 6 if size < 40 else 12 if size < 200 else 50
        for kind in "total", 12, 40, 100, "roots":
            rng = np.random.default_rng([seed, number, *str(kind).encode()])
            states, shuffled = sample_case(network, rng), rng.permutation(size).tolist()
            observed = sorted(shuffled, key=lambda v: len(network.factors_of[v]) > 1)[:findings]
            hidden = [v for v in rng.permutation(size).tolist() if v not in observed]
            if kind == "roots":
                hidden = [v for v in hidden if not network.parents(v)][:60]
                if len(hidden) < 10:
                    continue
            elif kind != "total":
                if 1.4 * kind > len(hidden):
                    continue
                hidden = hidden[:kind]
            evidence = {variables[v].name: variables[v].states[states[v]] for v in observed}
            explain = None if kind == "total" else [variables[v].name for v in hidden]
            yield Workload(f"{name}-{kind}", path, evidence, explain)


def of_suite(folder: Path) -> Iterator[Workload]:
    for query in json.loads((folder / "queries.json").read_text()):
        yield Workload(
            query["id"],
            folder / "networks" / f"{query['network']}.bif.gz",
            query["evidence"],
            query["explain"],
            query["k"],
            query["log_joint"],
        )


def of_field(folder: Path) -> Iterator[Workload]:
    for query in json.loads((folder / "field" / "queries.json").read_text()):
        path = folder / "field" / "networks" / f"{query['network']}.uai.gz"
        evidence = {str(v): str(state) for v, state in dict(query["evidence"]).items()}
        explain = query["explain"] and [str(variable) for variable in query["explain"]]
        yield Workload(query["id"], path, evidence, explain, 1, [query["log_joint"]])


def of_wide(folder: Path) -> Iterator[Workload]:
    for query in json.loads((folder / "wide.json").read_text()):
        path = folder / "wide" / query["network"]
        numbers = path.with_suffix(".evid").read_text().split()
        pairs = numbers[2 - len(numbers) % 2 :]  # After the count, and any count of samples.
        evidence, explain = dict(zip(pairs[::2], pairs[1::2], strict=True)), None
        if query["task"] == "partial":
            explain = path.with_suffix(".query").read_text().split()[1:]
        yield Workload(query["id"], path, evidence, explain, 1, [query["log_joint"]])


def redrawn(work: Workload, seed: int) -> Workload:
    """The same case, with as many other variables to explain."""
    hidden = [v.name for v in load(work.path).variables if v.name not in work.evidence]
    explain = np.random.default_rng(seed).choice(hidden, len(work.explain), replace=False)
    return replace(work, explain=explain.tolist(), best_known=[])


def warm_cache(path: Path) -> None:
    load(path)


def parser(description: str, only: str = "") -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--suite", type=Path, help="take the queries from this folder")
    options.add_argument("--seed", type=int, default=0, help="draw other queries")
    options.add_argument("--only", default=only, help="a regular expression for queries' names")
    return options


def chosen(options: argparse.Namespace, source=of_suite) -> list[Workload]:
    """A seed draws the queries on the bnlearn networks anew. Only a suite has the others."""
    if source is of_suite and (options.seed or not options.suite):
        works = fresh(options.seed)
    else:
        works = source(options.suite) if options.suite else ()
    return [work for work in works if re.search(options.only, work.name)]
