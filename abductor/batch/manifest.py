"""What an output is the output of: its network, cases and query, and its share of the rows."""

import json
import re
from dataclasses import asdict, dataclass
from typing import Any

from abductor.model.errors import InputError

VERSION = 3
"""Of journals, seals and the rows that they vouch for. Raise it when any of them changes."""

_DIFFERENCES = {
    "network": "another network",
    "cases": "another file of cases",
    "query": "another query or other options",
    "operators": "another crossover or mutation",
    "layout": "another output format",
    "shards": "another number of shards",
    "rows": "a version of abductor that counts empty rows otherwise",
}


@dataclass(frozen=True, slots=True)
class Manifest:
    """The rows are cut into blocks, and the blocks are dealt out to the shards in turn."""

    network: str
    cases: str
    query: str
    """These three are hashes."""
    layout: str
    rows: int
    """Of the whole input."""
    block: int
    """Chosen by the first run, and kept by all that follow."""
    shard: int = 0
    shards: int | None = None
    """None for an output that is no shard."""
    version: int = VERSION
    former_query: str = ""
    """The query's hash in version 1, so that shards of both versions merge."""
    truth: tuple[str, ...] = ()
    """The variables whose true states the cases give."""
    operators: str = ""
    """The hash of the user's own crossover and mutation. abductor 0.2 made it part of `query`."""
    truth_states: tuple[tuple[str, ...], ...] = ()
    """The states of each variable of `truth`, from version 3 on."""

    @property
    def own_rows(self) -> int:
        rounds, rest = divmod(self.rows, self.block * (self.shards or 1))
        return rounds * self.block + min(max(rest - self.shard * self.block, 0), self.block)

    def shard_of(self, number: int) -> int:
        """The shard that has the row of this number, which counts from 1."""
        return (number - 1) // self.block % (self.shards or 1)

    def number_at(self, position: int) -> int:
        """The number of the row that this output has at `position`, which counts from 0."""
        rounds, offset = divmod(position, self.block)
        return (rounds * (self.shards or 1) + self.shard) * self.block + offset + 1

    def difference(self, other: Manifest) -> str | None:
        """Why the two are not of one batch, if they are not."""
        ours, theirs = asdict(self), asdict(other)
        if 1 in (self.version, other.version):
            ours["query"], theirs["query"] = (m.former_query or m.query for m in (self, other))
        return next((why for name, why in _DIFFERENCES.items() if ours[name] != theirs[name]), None)

    def to_json(self, **more: object) -> str:
        fields = {"version": self.version} | asdict(self)
        if self.version == 1:
            del fields["former_query"], fields["truth"]
        if not self.operators:
            del fields["operators"]
        if not self.truth_states:
            del fields["truth_states"]
        return json.dumps(fields | more)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Manifest:
        if (version := fields.get("version")) not in range(1, VERSION + 1):
            raise InputError(
                f"it is stored in format version {version}, and this abductor has {VERSION}"
            )
        fields["truth"] = tuple(fields.get("truth", ()))
        fields["truth_states"] = tuple(map(tuple, fields.get("truth_states", ())))
        return cls(**fields)


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or int(match[1]) >= int(match[2]):
        raise InputError(f"the shard {text!r} is not I/N with I from 0 to N - 1, such as 0/4")
    return int(match[1]), int(match[2])
