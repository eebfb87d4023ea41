"""Numbers as people write them. `2.400` is 2.4 or 2400, and only its column can say which."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cached_property

_SPACES = " '’\u202f"
_TWO_WAYS = re.compile(r"^[-+\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}$", re.MULTILINE)


def _form(mark: str, grouping: str) -> re.Pattern[str]:
    between = f"[{grouping}{_SPACES}]"
    whole = f"[0-9]{{1,18}}|[1-9][0-9]{{0,2}}(?:{between}[0-9]{{2,3}}){{0,4}}{between}[0-9]{{3}}"
    return re.compile(f"[-+]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]{{1,2}})?")


_FORMS = {
    mark: (_form(mark, grouping), str.maketrans(mark, ".", grouping + _SPACES)) for mark, grouping in (".,", ",.")
}


class Exact(str):
    """The text of a workbook's numeric cell. Its point is a decimal point, whatever the cells beside it show."""


class Ambiguous(Exception):
    """Its message goes after the column's name."""


class NumberColumn:
    def __init__(
        self, texts: Callable[[], Iterable[str]], fits: Callable[[float], bool] = lambda _: True, usual_mark: str = ""
    ) -> None:
        """`fits` says which values are possible at all. The column is looked at only if a cell leaves a doubt."""
        self._texts, self._fits, self._usual_mark = texts, fits, usual_mark

    def read(self, text: str) -> float | None:
        """None if it is no number. Raises Ambiguous if it could be two."""
        readings = _readings(text)
        if len(set(readings.values())) < 2:
            return next(iter(readings.values()), None)
        if self.mark:
            return readings[self.mark]
        if len(possible := [number for number in readings.values() if self._fits(number)]) == 1:
            return possible[0]
        if not self._marks_shown and self._usual_mark and self._usual_mark in text:
            return readings[self._usual_mark]
        small, large = sorted(readings.values(), key=abs)
        raise Ambiguous(
            f"is {text!r}, which could be {small:g} or {large:g}, and the rest of the column does not say which. "
            "Write it with no thousands mark, and not with exactly three decimals."
        )

    @property
    def mark(self) -> str:
        """The decimal mark, if the column shows one and only one."""
        return "".join(self._marks_shown) if len(self._marks_shown) == 1 else ""

    @cached_property
    def _marks_shown(self) -> set[str]:
        by_form: set[str] = set()
        by_size: set[str] = set()
        for text in {text for text in self._texts() if not isinstance(text, Exact) and not text.isdecimal()}:
            if len(readings := _readings(text)) == 1:
                by_form.update(readings)
            elif len(possible := [mark for mark, number in readings.items() if self._fits(number)]) == 1:
                by_size.update(possible)
        return by_form or by_size


def single_number(text: str) -> float | None:
    """One that stands alone, as on the command line. None if it is no number, or is like 1,500."""
    try:
        return NumberColumn(list, usual_mark=".").read(text)
    except Ambiguous:
        return None


def could_be_ambiguous(texts: Iterable[str]) -> bool:
    return bool(_TWO_WAYS.search("\n".join(texts)))


def _readings(text: str) -> dict[str, float]:
    """Its value under each decimal mark that it could have been written with."""
    if isinstance(text, Exact):
        return {".": float(text)}
    text = text.replace("\u2212", "-")
    return {mark: float(text.translate(plain)) for mark, (form, plain) in _FORMS.items() if form.fullmatch(text)}
