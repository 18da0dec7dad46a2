"""Whether a stored output is this batch's, and in what form the batch then carries on."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from abductor.batch import version_1, version_2
from abductor.batch.destination import Destination
from abductor.batch.identity import HASH_DIGITS, network_hash, operators_hash, query_hash
from abductor.batch.job import Job
from abductor.batch.journal import Claim, Tear, journal_of, read_manifest
from abductor.batch.layouts import Csv, JsonLines, Layout
from abductor.batch.manifest import VERSION, Manifest, parse_shard
from abductor.batch.merge import find_seal
from abductor.batch.parquet import Parquet
from abductor.batch.truth import TRUTH_FIELDS, TruthScorer, leaving_time
from abductor.engine.solver import Solver
from abductor.formats.cases.source import CaseFile
from abductor.model.errors import InputError

_LEAST_BLOCKS = 16  # So that a small input still spreads over shards and workers.
_BLOCKS_AT_ONCE = 8  # Of the engine's, in one of ours: equal cases among them are solved once.
_LAYOUTS: dict[str, type[Layout]] = {"json": JsonLines, "csv": Csv, "parquet": Parquet}


class Claimant:
    def __init__(
        self, solver: Solver, cases: CaseFile, destination: Destination, load_seconds: float
    ) -> None:
        self._solver, self._cases = solver, cases
        self._destination, self._load_seconds = destination, load_seconds
        self._former_solvers: dict[Manifest, Solver] = {}
        """For outputs of earlier versions, the solver that asks what they then asked."""

    @cached_property
    def _block_size(self) -> int:
        return self._solver.block_size(self._cases.columns.observable)

    def claim(self, stored: Manifest | None) -> Claim:
        """To an output with this manifest, or to a new one. Raises if it is another batch's."""
        manifest = self._like(stored) if stored else self._for_new_output
        if stored and manifest.shard != stored.shard:
            raise InputError("it belongs to another shard")
        cases, job = self.parts(manifest)

        def is_own(tear: Tear) -> bool:
            row = next(islice(cases.rows(), manifest.number_at(tear.position) - 1, None))
            is_sealed = manifest.shards and tear.position == manifest.own_rows - 1
            return job.layout.may_begin(
                tear, job.read(row), manifest.to_json() if is_sealed else ""
            )

        header = job.layout.header
        judge = partial(version_1.outcome, header, self._solver.settings)
        return Claim(manifest, header, is_own, judge if manifest.version == 1 else None)

    def parts(self, manifest: Manifest) -> tuple[CaseFile, Job]:
        """An output of an earlier version keeps that version's query, numbering and columns."""
        cases, kind, is_former = self._cases, _LAYOUTS[manifest.layout], manifest.version == 1
        if is_former:
            cases, kind = self._former_cases, version_1.FormerCsv if kind is Csv else kind
        solver, truth = self._former_solvers.get(manifest, self._solver), cases.columns.truth
        fields: tuple[str, ...] = ()
        if truth:
            fields = TRUTH_FIELDS if manifest.truth_states else TRUTH_FIELDS[:1]
            solver = leaving_time(solver)
        layout = kind(solver, cases.columns.keep, fields, self._load_seconds, not is_former)
        scorer = TruthScorer(solver, truth, self._block_size)
        return cases, Job(solver, cases.reader, layout, scorer, self._block_size)

    def notices(self, manifest: Manifest) -> Iterator[str]:
        yield from self.parts(manifest)[0].notices
        former = "an earlier abductor began this batch, so all its rows go without"
        if manifest.version < VERSION and self._solver.explain.default_findings:
            yield f"{former} the default observations; for those, write it anew in another folder"
        if manifest.truth and not manifest.truth_states:
            yield f"{former} truth_probability; for that, write it anew in another folder"
        if manifest.version == 1:
            try:
                self._cases.check(self._solver.explain, self._solver.evidence)
            except InputError as error:
                yield f"this batch carries on, but a new one would be refused: {error}"

    @cached_property
    def _former_cases(self) -> CaseFile:
        return self._cases.as_version_1()

    @cached_property
    def _network_hash(self) -> str:
        return network_hash(self._solver.network)

    @cached_property
    def _operators_hash(self) -> str:
        return operators_hash(self._solver, self._cases)

    def _fresh(self, solver: Solver) -> Manifest:
        """Blocks depend on the input and the query alone, so any way to run gives one output."""
        cases, share = self._cases, self._destination.shard
        truth = [solver.network.variables[variable] for variable in cases.columns.truth]
        shard, shards = (0, None) if share is None else parse_shard(share)
        spreading = max(-(-cases.count // _LEAST_BLOCKS), math.isqrt(cases.count), 1)
        return Manifest(
            self._network_hash,
            cases.digest[:HASH_DIGITS],
            query_hash(solver, cases),
            self._destination.layout,
            cases.count,
            1 if self._block_size == 1 else min(_BLOCKS_AT_ONCE * self._block_size, spreading),
            shard,
            shards,
            former_query=version_1.query_hash(solver, cases),
            truth=tuple(variable.name for variable in truth),
            operators=self._operators_hash,
            truth_states=tuple(variable.states for variable in truth),
        )

    def _like(self, stored: Manifest) -> Manifest:
        """This batch's manifest with the blocks, and in the version, of one that is stored."""
        is_former, differences = stored.version < VERSION, []
        for solver in version_2.former_solvers(self._solver) if is_former else [self._solver]:
            ours = self._in_form_of(stored, solver)
            if not (difference := stored.difference(ours)):
                self._former_solvers[ours] = solver
                return ours
            differences.append(difference)
        difference = min(differences, key=lambda why: "query" in why)
        if is_former and "query" in difference:
            if stored.version == 1 and stored.query != ours.query:
                difference += " (or to other limits: abductor 0.1 began it)"
            difference += version_2.advice(self._solver)
        raise InputError(f"it belongs to {difference}")

    def _in_form_of(self, stored: Manifest, solver: Solver) -> Manifest:
        fresh = self._fresh(solver)
        if stored.version == 1:
            return version_1.manifest_like(stored, fresh, solver, self._former_cases)
        ours = replace(fresh, block=stored.block, former_query=stored.former_query)
        if stored.version == 2:
            ours = replace(ours, version=2, truth_states=())
        if ours.operators and not stored.former_query:
            return self._vouched_for(stored, ours)
        return ours

    def _vouched_for(self, stored: Manifest, ours: Manifest) -> Manifest:
        """Return `ours` with the stored operators, if the user's word is all that they lack."""
        query = ours.query if stored.operators else stored.query
        vouched = replace(ours, query=query, operators=stored.operators)
        if stored.operators == ours.operators or stored.difference(vouched):
            return vouched
        if self._destination.same_operators:
            return vouched
        if stored.operators:
            raise InputError(
                "it belongs to another crossover or mutation, by their source, their values or "
                "what they return; if yours are in fact the same, give same_operators=True"
            )
        raise InputError(
            "it does not record your crossover or mutation, as abductor 0.2 knew them only by "
            "bytecode, which differs between Pythons; if they and the rest of the query are as "
            "they were, give same_operators=True"
        )

    @cached_property
    def _for_new_output(self) -> Manifest:
        """A shard falls in with those beside it, which another version may have dealt otherwise."""
        fresh = self._fresh(self._solver)
        for stored in self._shards_beside(fresh):
            with suppress(InputError):
                ours = self._like(stored)
                if stored.block != fresh.block or stored.difference(fresh):
                    return ours
                break
        self._cases.check(self._solver.explain, self._solver.evidence)
        return fresh

    def _shards_beside(self, fresh: Manifest) -> Iterator[Manifest]:
        own, seen = Path(self._destination.path), set()
        if fresh.shards is None or self._destination.is_stream:
            return
        for path in own.parent.glob(f"*{own.suffix}"):
            with suppress(InputError, OSError):
                if path.name != own.name and path.is_file():
                    log = journal_of(path)
                    stored = read_manifest(log) if log.exists() else find_seal(path)
                    if stored and stored.shards == fresh.shards and stored.query not in seen:
                        seen.add(stored.query)
                        yield stored
