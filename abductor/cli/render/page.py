"""Lines of text fitted to the terminal, in colour where it has any.

rich says what the terminal can do and how wide each character is. The lines are joined here
because its own tables take a millisecond a row, and an answer can have a hundred thousand.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from rich.cells import cell_len
from rich.console import COLOR_SYSTEMS, Console
from rich.style import Style

from abductor.model.printable import printable

NO_BREAK = "\xa0"
"""In a sentence, a space at which no line ends."""

_LEAST_ROOM = 24
_HANGING = 5
_EIGHTHS = " ▏▎▍▌▋▊▉"

type Word = tuple[str, int]
"""Text that is never broken across lines, ready to print, and its width."""
type Row = tuple[Sequence[Word], Sequence[Word]]
"""A word for each column but the last, and the words of the last."""


class Page:
    """Views are written once, in these terms; `HtmlPage` lays the same ones out for a browser."""

    is_report = False
    """Whether its reader cannot ask again, and so must be shown all the findings."""

    def __init__(self) -> None:
        console = Console()
        self.width = console.width
        self._encoding = console.encoding
        self._is_ascii = console.options.ascii_only
        has_colour = console.color_system and not console.no_color
        self._colours = COLOR_SYSTEMS[str(console.color_system)] if has_colour else None

    def word(self, text: str, style: str = "") -> Word:
        """Whatever `text` holds stays text: it is never read as markup."""
        text = printable(text).encode(self._encoding, "backslashreplace").decode(self._encoding)
        width = cell_len(text)
        if style and self._colours:
            text = Style.parse(style).render(text, color_system=self._colours)
        return text, width

    def words(self, sentence: str, style: str = "") -> list[Word]:
        return [
            self.word(text.replace(NO_BREAK, " "), style) for text in sentence.split(" ") if text
        ]

    def listed(self, items: Sequence[str], style: str = "") -> list[Word]:
        """With commas between them."""
        return [self.word(item + "," * (i < len(items)), style) for i, item in enumerate(items, 1)]

    def flow(self, words: Sequence[Word], head: str = "", indent: int = 0, gap: str = " ") -> str:
        """`head`, which is `indent` columns wide, and then lines of `words` that start there.

        Where that leaves them too little room they go under the head. No word is ever cut.
        """
        room, step = self.width - indent, len(gap)
        lines, used, before = head, -step, ""
        for text, width in words:
            used += step + width
            if used > room:
                if head.strip() and (room < _LEAST_ROOM or room < width):
                    indent = max(min(_HANGING, self.width - max(w for _, w in words)), 0)
                    return head.rstrip() + "\n" + self.flow(words, " " * indent, indent, gap)
                used, before = width, before and "\n" + " " * indent
            lines += before + text
            before = gap
        return (lines if words else head.rstrip()) + "\n"

    def paragraph(self, text: str, style: str = "") -> str:
        return self.flow(self.words(text, style)) if text.strip() else ""

    def section(self, title: str) -> str:
        """What parts it from the section before. On a terminal the tables' headings suffice."""
        return "\n"

    def table(
        self,
        headings: Sequence[str],
        rows: Iterable[Row],
        widths: Sequence[int] = (),
        gap: str = " ",
    ) -> Iterator[str]:
        """Columns of one word each, and a last one that flows. A heading ">X" aligns right.

        Given the `widths` of the former, it holds no more than one row at a time.
        """
        titles = [self.word(heading.lstrip(">"), "bold") for heading in headings]
        if not widths:
            rows = list(rows)
            widths = [max((c[i][1] for c, _ in rows), default=0) for i in range(len(titles) - 1)]
        widths = [max(width, least) for width, (_, least) in zip(widths, titles, strict=False)]
        pads = [str.rjust if heading.startswith(">") else str.ljust for heading in headings]
        columns = [*enumerate(zip(widths, pads, strict=False))]
        indent = sum(widths) + 2 * len(widths)
        for cells, last in chain([(titles, titles[-1:] if headings[-1] else [])], rows):
            line = ""
            for i, (width, pad) in columns:
                text, used = cells[i]
                line = f"{line}{text if used == width else pad(text, len(text) + width - used)}  "
            yield self.flow(last, line, indent, gap)

    def figure(self, text: str) -> Word:
        """For text of our own, which is plain ASCII."""
        return text, len(text)

    def bar(self, text: str, length: float) -> Word:
        """A figure, and after it a bar whose `length` is from 0 to 1."""
        shape, width = self._bars[round(length * (len(self._bars) - 1))]
        return f"{text} {shape}", len(text) + 1 + width

    @cached_property
    def _bars(self) -> list[Word]:
        """From the shortest one that shows to the full one."""
        cells = 8 if self.width < 120 else 20
        if self._is_ascii:
            shapes = ["#" * length or "." for length in range(cells + 1)]
        else:
            eighths = [1, *range(1, 8 * cells + 1)]
            shapes = ["█" * (n // 8) + _EIGHTHS[n % 8].strip() for n in eighths]
        return [self.word(shape, "green") for shape in shapes]
