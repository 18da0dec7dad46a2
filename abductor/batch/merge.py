"""Joining the shards of a job array into the output that one run would have written."""

import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, repeat
from pathlib import Path

from abductor.batch import journal, version_1, version_2
from abductor.batch.destination import Destination
from abductor.batch.layouts import EXTENSIONS, SEALED, format_of
from abductor.batch.manifest import Manifest
from abductor.batch.records import Record, Summary
from abductor.batch.truth import without_states
from abductor.formats.text import FilePath, listed, naming
from abductor.model.errors import InputError

_CHUNK_BYTES = 2**16
_LONGEST_SEAL = 2**20
_MOST_LISTED = 20
_DAMAGED = "this shard was changed or damaged; run its batch again with --overwrite"


@dataclass(frozen=True, slots=True)
class _Shard:
    path: Path
    manifest: Manifest

    @property
    def header(self) -> bytes:
        return SEALED[self.manifest.layout].split(self._lines())[0]

    def records(self, marks: Iterable[str], version: int, merged_header: bytes) -> Iterator[Record]:
        """Yield them as a merged output of that `version` has them, which may be an older one."""
        manifest, layout = self.manifest, SEALED[self.manifest.layout]
        header, texts = layout.split(self._lines())
        for position, (text, own) in enumerate(zip(texts, marks, strict=False)):
            if position == manifest.own_rows - 1 and (found := layout.unseal(text)):
                text = found[0]
            if manifest.version == 1:
                outcome = version_1.outcome(header, None, text)
            else:
                outcome = layout.outcome(header, text)
            if version == 1 < manifest.version and header:
                text = version_1.without_complete(merged_header, text)
            if version == 2 and manifest.truth_states:
                text = version_2.without_truth_probability(merged_header, text)
                own = without_states(own)
            yield Record(manifest.number_at(position), outcome, own, text)

    def marks(self) -> list[str] | None:
        """Only its journal knows how each row compares with the truth."""
        with suppress(InputError, OSError):
            if journal.read_manifest(log := journal.journal_of(self.path)) == self.manifest:
                marks = [entry.marks for entry in journal.entries(log)]
                return marks if len(marks) == self.manifest.own_rows else None
        return None

    def _lines(self) -> Iterator[bytes]:
        """The file is open only while a piece is read: an array can outnumber the descriptors."""
        position = 0
        while True:
            with self.path.open("rb") as file:
                file.seek(position)
                lines = file.readlines(_CHUNK_BYTES)
            if not lines:
                return
            position += sum(map(len, lines))
            yield from lines


def merge(
    shards: Iterable[FilePath], output: FilePath, overwrite: bool, notify: Callable[[str], object]
) -> Summary:
    destination = Destination(output, overwrite=overwrite)
    by_index = _complete_set([Path(path) for path in shards], destination)
    oldest = min(by_index.values(), key=lambda shard: shard.manifest.version)
    manifest, header = oldest.manifest, oldest.header
    if format_of(output) not in (None, manifest.layout):
        extension = EXTENSIONS[manifest.layout][0]
        raise InputError(f"the output needs the shards' format; name it {extension}")
    marks = {index: shard.marks() for index, shard in by_index.items() if manifest.truth}
    if None in marks.values():
        notify("the accuracy is left out, for it needs the journal of each shard")
        marks = {}
    if marks and not manifest.truth_states:
        notify(
            "the baseline and the recall are left out, for abductor 0.2 did not record the true "
            "states; for those, run the batch command on the merged output, without --shard"
        )

    def records() -> Iterator[Record]:
        parts = {
            i: s.records(marks.get(i) or repeat(""), manifest.version, header)
            for i, s in by_index.items()
        }
        return (next(parts[manifest.shard_of(number)]) for number in range(1, manifest.rows + 1))

    def is_own(tear: journal.Tear) -> bool:
        record = next(islice(records(), tear.position, None))
        return record.text[: -tear.missing].endswith(tear.text)

    def claim(stored: Manifest | None) -> journal.Claim:
        whole = replace(manifest, shard=0, shards=None)
        if stored and (difference := stored.difference(whole)):
            raise InputError(f"it belongs to {difference}")
        if stored and not _are_announced(header, records(), journal.journal_of(Path(output))):
            raise InputError("its answers are not those of these shards")
        judge = partial(version_1.outcome, header, None) if whole.version == 1 else None
        return journal.Claim(whole, header, is_own, judge)

    with replace(destination, format=manifest.layout).open(claim, notify) as merged:
        for record in records():
            if not merged.has(record.number):
                merged.add([record])
        return merged.summary


def _are_announced(header: bytes, records: Iterator[Record], log: Path) -> bool:
    """Whether a journal speaks of these very records: the shards may have been retried since."""
    checksum = zlib.crc32(header)
    pairs = zip(journal.entries(log), records, strict=False)
    return all(entry.checksum == (checksum := zlib.crc32(r.text, checksum)) for entry, r in pairs)


def find_seal(path: Path, verify: bool = False) -> Manifest | None:
    """The manifest of a finished shard. To `verify` it is to check every byte."""
    with path.open("rb") as file:
        start = file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_SEAL, 0))
        end = file.read()
        if not (found := next(filter(None, (kind.unseal(end) for kind in SEALED.values())), None)):
            return None
        try:
            fields = json.loads(found[1])
            promised = fields.pop("checksum", None)
            manifest = Manifest.from_fields(fields)
        except json.JSONDecodeError, TypeError:
            raise InputError(_DAMAGED) from None
        if verify:
            checksum = file.seek(0)
            for chunk in journal.read_chunks(file, start):
                checksum = zlib.crc32(chunk, checksum)
            if promised != zlib.crc32(found[0] + manifest.to_json().encode(), checksum):
                raise InputError(_DAMAGED)
    return manifest


def _complete_set(paths: list[Path], destination: Destination) -> dict[int, _Shard]:
    by_index: dict[int, _Shard] = {}
    empty = []
    for path in paths:
        if path.name.endswith(".journal"):
            continue
        with naming(path):
            try:
                manifest = find_seal(path, verify=True)
                if destination.is_file(path):
                    if manifest:
                        raise InputError("this shard is also the output; choose another output")
                elif manifest:
                    _admit(_Shard(path, manifest), by_index)
                elif _has_rows(path):
                    raise InputError(
                        "this shard is unfinished, or was not written with --shard; "
                        "run its batch command again to finish it"
                    )
                else:
                    empty.append(str(path))
            except OSError as error:
                raise InputError(f"cannot be read: {error.strerror}") from None
    unfinished = f" (empty, so unfinished: {listed(empty, _MOST_LISTED)})" if empty else ""
    if not by_index:
        raise InputError(f"there is no finished shard to merge{unfinished}")
    manifest = next(iter(by_index.values())).manifest
    with_rows = min(manifest.shards or 1, -(-manifest.rows // manifest.block))
    if missing := [f"{i}/{manifest.shards}" for i in range(with_rows) if i not in by_index]:
        raise InputError(
            f"missing shards: {listed(missing, _MOST_LISTED)}{unfinished}; name every shard's "
            "file, or run the batch command with each of these as --shard"
        )
    return by_index


def _admit(shard: _Shard, by_index: dict[int, _Shard]) -> None:
    manifest, first = shard.manifest, next(iter(by_index.values()), shard)
    if difference := manifest.difference(first.manifest):
        raise InputError(
            f"this shard and {first.path} are of different batches: it belongs to {difference}"
        )
    if manifest.block != first.manifest.block:
        raise InputError(
            f"this shard and {first.path} were dealt their rows by different versions of abductor; "
            "move one away, and run its batch again with the output beside the other"
        )
    if (twin := by_index.setdefault(manifest.shard, shard)) is not shard:
        raise InputError(
            f"shard {manifest.shard}/{manifest.shards} is repeated: so is {twin.path}; name it once"
        )


def _has_rows(path: Path) -> bool:
    """A shard that was dealt no rows is an empty file, or the header of a table."""
    with path.open("rb") as file:
        line = file.readline(2**24)
        return bool(line) and not (line.startswith(b"id,") and not file.read(1))
