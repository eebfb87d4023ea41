"""An .xlsx workbook's rows, read one at a time, so that memory follows what the cells hold."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from adapters.files.cells import clean
from adapters.files.numbers import Exact
from adapters.files.text import read_bytes
from ofm.errors import BadInput

MAX_UNPACKED = 1 << 30
ANY_RATIO_UP_TO = 32 << 20
MAX_RATIO = 50
"""Real workbooks unpack to some 10 to 20 times their size."""
LAST_ROW = 5_001_000
MAX_SPAN = 400_000_000
"""A workbook's cells, blank ones too, from the first column to the last that is used or formatted in each row."""
_STRETCH = 256


def read_workbook(path: Path) -> dict[str, Iterator[tuple[int, list[str]]]]:
    """Each sheet's rows, by its title in lower case. A sheet that nobody asks for is not read."""
    import openpyxl

    data = read_bytes(path)
    with _readable(path):
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > min(MAX_UNPACKED, max(ANY_RATIO_UP_TO, MAX_RATIO * len(data))):
            raise BadInput(
                f"{path.name}: unpacks to {unpacked >> 20:,} MiB. The limit is {MAX_RATIO} times its size, "
                f"and {MAX_UNPACKED >> 20:,} MiB. Save its tables as CSV."
            )
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    if not book.worksheets:
        raise BadInput(f"{path.name}: the workbook has no sheets.")
    span = 0

    def rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
        nonlocal span
        with _readable(path):
            sheet.reset_dimensions()  # Some writers state a wrong size.
            for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                span += len(values)
                if (span > MAX_SPAN and len(values) > _STRETCH) or number > LAST_ROW:  # A narrow sheet is not to blame.
                    raise BadInput(
                        f"{path.name}, sheet {sheet.title}, row {number}: the sheets span over {MAX_SPAN:,} cells, "
                        "or have too many rows. Delete the columns to the right of the table, and the rows below it."
                    )
                if cells := _texts(values):
                    yield number, cells

    return {sheet.title.strip().casefold().removesuffix(".csv"): rows(sheet) for sheet in book.worksheets}


def _texts(values: Sequence[object]) -> list[str]:
    """One formatted cell in the last column makes a row 16,384 wide, so blank stretches are passed over whole."""
    if len(values) <= _STRETCH:
        return [*map(_text, values)]
    texts: list[str] = []
    for start in range(0, len(values), _STRETCH):
        stretch = values[start : start + _STRETCH]
        if stretch.count(None) < len(stretch) and any(found := ["" if v is None else _text(v) for v in stretch]):
            texts += [""] * (start - len(texts)) + found
    return texts


def _text(value: object) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else Exact(value)
    return "" if value is None else clean(str(value))


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except Exception as error:  # openpyxl raises whatever its zip and XML layers do.
        raise BadInput(f"{path.name}: not a readable .xlsx workbook ({type(error).__name__}). Save it again.") from None
