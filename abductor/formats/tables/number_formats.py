"""What a workbook's number format makes its user see of a number (ECMA-376, 18.8.31)."""

import operator
import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from abductor.formats.tables.table import Shown
from abductor.model.intervals import is_ambiguous

_TOKEN = re.compile(r'"[^"]*+"|\[[^]]*+\]|[\\_*].|general|e[-+]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|[<>=]) *+(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "<>": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_SIGNS = ((">", 0.0), ("<", 0.0))
"""What the first two sections are for, unless they have conditions of their own."""
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


@dataclass(frozen=True, slots=True)
class _Section:
    condition: tuple[str, float] | None
    template: tuple[str | None, ...]
    """The text that is shown, with None for each digit."""
    digits: str
    """The signs that lay out the number, such as `#,##0.00%`. G stands for General."""


def shown_number(value: float, number_format: str) -> str:
    """Return the cell as text, which is `Shown` unless it can only be read as the number."""
    if value.is_integer() and abs(value) < 1e15:  # Some writers save 123 as 123.0.
        value = int(value)
    text = str(value) if isinstance(value, int) else f"{value:.15g}"  # Excel's own precision.
    if number_format == "General" and not is_ambiguous(text):
        return text
    number = value if isinstance(value, int) else float(text)
    section = _section_for(number, _sections(number_format))
    digits = section.digits
    if not digits:
        if words := "".join(filter(None, section.template)).strip():
            return Shown(words, number)
        fault = f"holds {text}, which its number format hides; clear the cell, or its format"
        return Shown(text, number, fault=fault)
    if "%" in digits:
        percent = f"{number * 100:.15g}%"
        return Shown(percent, fault=f"shows {percent}; give a plain number, with no percent format")
    if set(digits) == {"0"} and isinstance(number, int) and number >= 0:
        padded = _padded(text, section.template)
        return text if padded == text else Shown(padded, number)
    if (rounded := _rounded(text, digits)) != float(text):
        return Shown(text, number, rounded)
    return Shown(text, number) if is_ambiguous(text) else text


def _section_for(number: float, sections: list[_Section]) -> _Section:
    for section, usual in zip(sections[:-1], _SIGNS, strict=False):
        sign, border = section.condition or (usual if len(sections) > 2 else (">=", 0.0))
        if _COMPARISONS[sign](number, border):
            return section
    last = sections[-1]
    if last.condition and not _COMPARISONS[last.condition[0]](number, last.condition[1]):
        return _section(["General"])
    return last


@lru_cache
def _sections(number_format: str) -> list[_Section]:
    """Return those for numbers: a fourth is for text."""
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format or "General"):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    return [_section(tokens) for tokens in parts[:3]]


def _section(tokens: list[str]) -> _Section:
    condition, digits = None, ""
    template: list[str | None] = []
    for token in tokens:
        if match := _CONDITION.fullmatch(token):
            condition = match[1], float(match[2])
        elif token.lower() in ("general", "@"):
            digits += "G"
        elif token.lower() in ("0", "#", "?", ".", ",", "%", "/", "e+", "e-"):
            digits += token.lower()
            template.append(None)
        elif token[0] not in "[_*":  # Colours, currencies and padding say nothing of the value.
            template.append(token.strip('"') if token[0] == '"' else token[-1])
    return _Section(condition, tuple(template), digits)


def _padded(text: str, template: tuple[str | None, ...]) -> str:
    """Return a whole number as a format such as `00000` or `"P-"000` shows it."""
    places = template.count(None)
    text = text.zfill(places)
    first = len(text) - places + 1
    digits = iter([text[:first], *text[first:]])
    return "".join(next(digits) if piece is None else piece for piece in template).strip()


def _rounded(text: str, digits: str) -> float:
    """Return the number that is shown. Each comma after the digits divides it by a thousand."""
    layout = re.fullmatch(r"(?:[0#?,]*[0#?])?(,*)(?:\.([0#?]*))?(,*)(e[-+][0#]+)?", digits)
    if not layout:  # General, or a fraction.
        return float(text)
    number = Decimal(text).scaleb(-3 * len(layout[1] + layout[3]), _ROUNDING)
    exponent = number.adjusted() if layout[4] else 0
    last_place = Decimal(1).scaleb(exponent - len(layout[2] or ""))
    return float(number.quantize(last_place, context=_ROUNDING))
