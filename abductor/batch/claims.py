"""Whether a stored output is this batch's, and in what form the batch then carries on."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from abductor.batch import version_1
from abductor.batch.destination import Destination
from abductor.batch.identity import HASH_DIGITS, network_hash, operators_hash, query_hash
from abductor.batch.job import Job
from abductor.batch.journal import Claim, Tear, journal_of, read_manifest
from abductor.batch.layouts import Csv, JsonLines, Layout
from abductor.batch.manifest import Manifest, parse_shard
from abductor.batch.merge import find_seal
from abductor.batch.parquet import Parquet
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
        """An output of version 1 keeps that version's numbering and columns."""
        cases, kind, is_former = self._cases, _LAYOUTS[manifest.layout], manifest.version == 1
        if is_former:
            cases, kind = self._former_cases, version_1.FormerCsv if kind is Csv else kind
        keep, truth = cases.columns.keep, cases.columns.truth
        layout = kind(self._solver, keep, bool(truth), self._load_seconds, not is_former)
        return cases, Job(self._solver, cases.reader, layout, truth, self._block_size)

    def notices(self, manifest: Manifest) -> Iterator[str]:
        yield from self.parts(manifest)[0].notices
        if manifest.version == 1:
            try:
                self._cases.check(self._solver.explain, self._solver.evidence)
            except InputError as error:
                yield f"this batch carries on, but a new one would be refused: {error}"

    @cached_property
    def _former_cases(self) -> CaseFile:
        return self._cases.as_version_1()

    @cached_property
    def _fresh(self) -> Manifest:
        """Blocks depend on the input and the query alone, so any way to run gives one output."""
        solver, cases, share = self._solver, self._cases, self._destination.shard
        shard, shards = (0, None) if share is None else parse_shard(share)
        spreading = max(-(-cases.count // _LEAST_BLOCKS), math.isqrt(cases.count), 1)
        return Manifest(
            network_hash(solver.network),
            cases.digest[:HASH_DIGITS],
            query_hash(solver, cases),
            self._destination.layout,
            cases.count,
            1 if self._block_size == 1 else min(_BLOCKS_AT_ONCE * self._block_size, spreading),
            shard,
            shards,
            former_query=version_1.query_hash(solver, cases),
            truth=tuple(solver.network.variables[v].name for v in cases.columns.truth),
            operators=operators_hash(solver, cases),
        )

    def _like(self, stored: Manifest) -> Manifest:
        """This batch's manifest with the blocks, and in the version, of one that is stored."""
        ours = replace(self._fresh, block=stored.block, former_query=stored.former_query)
        if stored.version == 1:
            ours = version_1.manifest_like(stored, self._fresh, self._solver, self._former_cases)
        elif ours.operators and not stored.former_query:
            ours = self._vouched_for(stored, ours)
        if difference := stored.difference(ours):
            if stored.version == 1 and stored.query != ours.query and "query" in difference:
                difference += " (or to other limits: abductor 0.1 began it)"
            raise InputError(f"it belongs to {difference}")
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
        fresh = self._fresh
        for stored in self._shards_beside():
            with suppress(InputError):
                ours = self._like(stored)
                if stored.block != fresh.block or stored.difference(fresh):
                    return ours
                break
        self._cases.check(self._solver.explain, self._solver.evidence)
        return fresh

    def _shards_beside(self) -> Iterator[Manifest]:
        fresh, own, seen = self._fresh, Path(self._destination.path), set()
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
