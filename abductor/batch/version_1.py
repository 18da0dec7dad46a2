"""What it takes to carry on with the outputs of abductor 0.1, and to merge its shards.

That version hashed a Python `repr` of its settings, which is spelled out here as it then was.
"""

import hashlib
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from abductor.batch.identity import HASH_DIGITS, findings_of, network_hash
from abductor.batch.layouts import Csv, cells_of, table_lines, without_column_after
from abductor.batch.manifest import Manifest
from abductor.batch.records import Outcome
from abductor.engine.settings import Settings
from abductor.engine.solver import Solver
from abductor.formats.cases.source import CaseFile
from abductor.model.arrays import Floats
from abductor.model.noisy import NoisyMax
from abductor.model.result import TIE

if TYPE_CHECKING:
    from abductor.genetic.schedule import Schedule

_GENETIC = ["population", "generations", "mutation_rate", "sampled_share", "survivor_share"]
_GENETIC += ["crossover_share", "mutation_share", "crossover_rate"]
_TABLE_ENTRIES, _NETWORK_ENTRIES = 2**24, 2**26  # The most that it could load.


def query_hash(solver: Solver, cases: CaseFile) -> str:
    """Under the limits that are given now. Empty where that version could not ask the query."""
    settings = solver.settings
    return next(iter(_hashes(solver, cases, [settings.seconds], [settings.memory_limit])), "")


def manifest_like(stored: Manifest, fresh: Manifest, solver: Solver, cases: CaseFile) -> Manifest:
    """`fresh` as that version would have it, under the limits of `stored` if they were round."""
    network, query = fresh.network, fresh.former_query
    sizes = [math.prod(f.shape) for f in solver.network.factors if isinstance(f, NoisyMax)]
    if sizes and max(sizes) <= _TABLE_ENTRIES and sum(sizes) <= _NETWORK_ENTRIES:
        network = network_hash(solver.network, _expanded)
    if (network, fresh.cases) == (stored.network, stored.cases) and query != stored.query:
        settings = solver.settings
        times = [float(f"{n}e{power}") for power in range(-9, 3) for n in range(1, 100) if n % 10]
        sizes = [*range(1, 20), *range(20, 100, 10), *range(100, 1000, 50), 32, 64, 128, 256, 512]
        memories = [None, settings.memory_limit, *(n << s for s in (20, 30, 10) for n in sizes)]
        if stored.query in _hashes(solver, cases, [settings.seconds, math.inf, *times], memories):
            query = stored.query
    place = stored.block, fresh.shard, fresh.shards
    return Manifest(network, fresh.cases, query, fresh.layout, cases.count, *place, version=1)


class FormerCsv(Csv):
    @cached_property
    def header(self) -> bytes:
        def cell(text: str) -> str:
            is_number = re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text)
            text = "'" + text if re.match(r"\s*[=+\-@]|[\t\r]", text) and not is_number else text
            return '"' + text.replace('"', '""') + '"' if re.search(r'[",;\t\r\n]', text) else text

        own = ["id", "error", "log_evidence", *self.columns.figures]
        own[1:1] = [f"{name} (kept)" if name in own else name for name in self.keep]
        names = [self.solver.network.variables[v].name for v in self.columns.explained]
        own += [f"{name} (variable)" if name in own else name for name in names]
        return (",".join(map(cell, own)) + "\n").encode()


def outcome(header: bytes, settings: Settings | None, record: bytes) -> Outcome:
    """Its rows do not say whether they are complete. A merge has to judge without `settings`."""
    if header:
        column = cells_of(header).index(b"rank")
        lines = [cells_of(line) for line in table_lines(io.BytesIO(record))]
        rank, _, total, _, proved = next(c for c in reversed(lines) if c[1:])[column : column + 5]
        if not rank:
            return "failed"
        listed, mass, is_proved = int(rank), float(total or 0), proved == b"true"
        is_all, is_stopped = mass >= 1 - TIE, False
    else:
        if "error" in (fields := json.loads(record)):
            return "failed"
        if "log_evidence_bounds" in fields:
            return "proved" if fields["complete"] else "unproved"
        listed = len(fields["explanations"])
        mass = math.fsum(each["probability"] or 0 for each in fields["explanations"])
        is_proved, is_all = fields["proved"] == listed, fields["log_bound"] is None
        is_stopped = fields["stopped_by"] is not None
    if settings is None:
        is_enough = not is_stopped
    elif settings.mass is None:
        is_enough = listed == settings.most_explanations
    else:
        is_enough = mass >= settings.mass - TIE
    return "proved" if is_proved and (is_all or is_enough) else "unproved"


def without_complete(header: bytes, record: bytes) -> bytes:
    """A CSV record of today in the columns of that version's `header`."""
    return without_column_after(b"proved", header, record)


def _expanded(node: NoisyMax) -> Floats:
    """The table that it held for a noisy node, to the last bit."""
    flat, card = replace(node).table.ravel(), node.shape[-1]
    table: Floats = flat / np.add.reduceat(flat, np.arange(0, flat.size, card)).repeat(card)
    return table


def _hashes(
    solver: Solver, cases: CaseFile, times: Sequence[float], memories: Sequence[int | None]
) -> Iterable[str]:
    settings, explain, genetic = solver.settings, solver.explain, solver.settings.genetic.given
    newer = settings.filter, settings.joint_only, settings.posteriors, explain.normal
    if any([*newer, explain.default_findings, cases.columns.truth, cases.columns.ignored]):
        return
    if genetic.keys() - {*_GENETIC, "schedule"}:
        return
    options = "".join(f"{name}={genetic.get(name)}, " for name in _GENETIC)
    start = (
        f"({findings_of(solver)}, ExplanationSet(named={explain.named}, roots={explain.roots}), "
        f"Settings(k={settings.most_explanations}, mass={settings.mass!r}, "
        f"method={settings.method!r}, seed={settings.seed!r}, time_limit="
    )
    end = (
        f", genetic=GeneticOptions({options}schedule={_schedule(genetic.get('schedule'))})), "
        f"{cases.columns.roles.id!r}, {tuple(cases.columns.keep)})"
    )
    begun = hashlib.sha256(start.encode())
    for memory in memories:
        for seconds in times:
            digest = begun.copy()
            digest.update(f"{float(seconds)}, memory_limit={memory}{end}".encode())
            yield digest.hexdigest()[:HASH_DIGITS]


def _schedule(schedule: Schedule | None) -> str:
    def listed(texts: Iterable[str]) -> str:
        texts = list(texts)
        return f"({', '.join(texts)}{',' * (len(texts) == 1)})"

    if schedule is None:
        return "None"
    hierarchies, stages = [], []
    for each in schedule.hierarchies:
        levels = listed(
            listed(f"Group(name={group.name!r}, members={group.members})" for group in level)
            for level in each.levels
        )
        hierarchies.append(f"Hierarchy(variables={each.variables!r}, levels={levels})")
    for stage in schedule.stages:
        own = listed(f"Setting(variables={s.variables!r}, level={s.level})" for s in stage.settings)
        stages.append(f"Stage(generation={stage.generation}, settings={own})")
    parts = f"hierarchies={listed(hierarchies)}, stages={listed(stages)}"
    return f"Schedule(parameters={schedule.parameters}, {parts})"
