"""What every kind of table of cases provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from abductor.formats.cases.columns import CaseColumns
from abductor.formats.cases.rows import Row, RowReader
from abductor.model.evidence import Evidence
from abductor.model.query import ExplanationSet


class CaseFile(ABC):
    """The rows of a file, and what one pass over them tells."""

    columns: CaseColumns
    reader: RowReader
    count: int
    digest: str
    notices: tuple[str, ...] = ()
    piped_line: bytes = b""
    """The first line of cases that came with no file's name, by which to recognise that file."""

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """One pass at a time."""

    def check(self, explain: ExplanationSet, evidence: Evidence) -> None:
        """Refuse a batch whose answers would be its own labels."""
        filled = self.as_version_1().rows()  # A row of empty cells must not hide a leak.
        cases = (self.reader.read(row).findings for row in filled)
        self.columns.check_leaks(cases, explain, evidence)

    def as_version_1(self) -> CaseFile:
        """As outputs of that version have it: rows of empty cells are dropped and not counted."""
        return self
