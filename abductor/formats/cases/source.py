"""What every kind of table of cases provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from abductor.formats.cases.columns import CaseColumns
from abductor.formats.cases.leaks import check_leaks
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
        cases = ((self.reader.read(row).findings, 1) for row in self.rows())
        check_leaks(self.columns, cases, explain, evidence)

    def as_version_1(self) -> CaseFile:
        """As outputs of that version have it: rows of empty cells are dropped and not counted."""
        return self
