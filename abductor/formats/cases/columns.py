"""What each column of a table of cases is for."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

from abductor.formats.text import check_decoded
from abductor.model.errors import InputError
from abductor.model.names import Names, as_names, fold
from abductor.model.network import Network

type Headings = str | Iterable[str]
"""Names or glob patterns of columns. Each text may be a comma-separated list of them."""

_MOST_GUESSES = 20  # Each compares a heading with every variable.


@dataclass(frozen=True, slots=True)
class Roles:
    """The columns that the user has named."""

    id: str | None = None
    keep: tuple[str, ...] = ()
    truth: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()

    @classmethod
    def of(cls, id: str | None, *lists: Headings, known: Container[str] = ()) -> Roles:
        names = (tuple(as_names(given, known)) for given in lists)
        return cls(None if id is None else str(id), *names)

    def names(self) -> set[str]:
        """The folded headings that they may stand for."""
        texts = (self.id or "", *self.keep, *self.truth, *self.ignore)
        return {fold(name) for text in texts for name in (text, *text.split(","))} - {""}


class CaseColumns:
    """A column is given by its position among `headings`."""

    def __init__(self, network: Network, headings: Sequence[str], roles: Roles) -> None:
        self.network, self.headings, self.roles = network, headings, roles
        self._names = Names(headings, "the file", "column")
        self._variables = [network.variable_names.find(h) if h else None for h in headings]
        self.subjects = [
            fold(heading) if variable is None else variable
            for heading, variable in zip(headings, self._variables, strict=True)
        ]
        """Equal for two spellings of one heading."""
        self.id = None if roles.id is None else self._names.index(roles.id)
        copied, truth, ignored = self._settle(roles)
        self.keep = tuple(copied.values())
        """The names of the columns to copy to the output, those of the truth last."""
        self.kept = tuple(copied)
        self.truths = {c: self._truth_variable(c) for c in self._with_likes(truth)}
        """The variable of each column that holds the truth."""
        self.truth = tuple(dict.fromkeys(self.truths.values()))
        self.skipped = self._with_likes(ignored)
        self.ignored = tuple(headings[column] for column in self.skipped)
        self.labels = self._with_likes([*copied, *(() if self.id is None else [self.id])])
        unread = {*self.truths, *self.skipped}
        self.evidence = {
            c: v for c, v in enumerate(self._variables) if v is not None and c not in unread
        }
        """The variable of each column that holds findings."""
        self.observable = set(self.evidence.values())
        known = {*self.evidence, *self.labels, *self.skipped}
        self.others = [column for column in range(len(headings)) if column not in known]

    def check_known(self, columns: Iterable[int]) -> None:
        """Refuse these of `others`, all in one message."""
        headings = [check_decoded(self.headings[column]) for column in columns]
        names, way_out = self.network.variable_names, "--id, --keep or --ignore"
        if len(headings) == 1:
            try:
                names.index(headings[0])
            except InputError as error:
                raise InputError(
                    f"{error} (give a column that is no variable to {way_out})"
                ) from None
        if headings:
            listed = [
                f"{heading!r} (did you mean {nearest}?)"
                if position < _MOST_GUESSES and (nearest := names.nearest(heading))
                else repr(heading)
                for position, heading in enumerate(headings)
            ]
            raise InputError(
                f"{self.network.name} has no variable {', '.join(listed[:-1])} or {listed[-1]}; "
                f"give the columns that are no variables to {way_out}"
            )

    def check_as_header(self) -> None:
        self.check_known(column for column in self.others if self.headings[column])
        first: dict[int, int] = {}
        for column, variable in (self.evidence | self.truths).items():
            if first.setdefault(variable, column) != column:
                name = self.network.variables[variable].name
                raise InputError(f"two columns are for {name}; keep one")

    def _settle(self, roles: Roles) -> tuple[dict[int, str], list[int], list[int]]:
        """The columns to copy, of the truth and to ignore. A name wins over a pattern."""
        keep, truth, ignore = map(self._chosen, (roles.keep, roles.truth, roles.ignore))
        named = {column for column, name in [*keep.items(), *truth.items()] if name is not None}
        named |= set() if self.id is None else {self.id}
        for column in named & ignore.keys():
            if ignore.pop(column) is not None:
                heading = self.headings[column]
                raise InputError(f"the column {heading!r} cannot be both copied and ignored")
        truth = {c: name for c, name in truth.items() if c in named or c not in ignore}
        keep = {
            column: name
            for column, name in keep.items()
            if column not in truth and (name is not None or column not in (self.id, *ignore))
        }
        copied = {c: check_decoded(name or self.headings[c]) for c, name in (keep | truth).items()}
        return copied, list(truth), list(ignore)

    def _chosen(self, texts: Iterable[str]) -> dict[int, str | None]:
        """Each column with its name as it was typed, or with None if a pattern found it."""
        chosen: dict[int, str | None] = {}
        for text in texts:
            is_heading = not text.strip() or self._names.find(text) is not None
            for item in [text] if is_heading else map(str.strip, self._names.split(text)):
                name = None if self._names.find(item) is None else item
                for column in self._names.matching(item):
                    if chosen.get(column) is None:
                        chosen[column] = name
        return chosen

    def _with_likes(self, columns: Iterable[int]) -> list[int]:
        subjects = {self.subjects[column] for column in columns}
        return [column for column, subject in enumerate(self.subjects) if subject in subjects]

    def _truth_variable(self, column: int) -> int:
        try:
            return self.network.variable_names.index(self.headings[column])
        except InputError as error:
            raise InputError(
                f"a column of --truth is headed by its variable, but {error}"
            ) from None
