"""Writes tables as CSV or xlsx, so that a spreadsheet runs no cell as a formula."""

from __future__ import annotations

import csv
import io
import itertools
from collections.abc import Iterable, Mapping, Sequence

from adapters.files.cells import FORMULA


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A cell that a spreadsheet would run as a formula gets a leading quote, which `clean` removes."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([f"'{c}" if isinstance(c, str) and c.startswith(FORMULA) else c for c in row] for row in rows)
    return out.getvalue()


def workbook_bytes(sheets: Mapping[str, tuple[Sequence[str], Iterable[Sequence[object]]]]) -> bytes:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    for title, (header, rows) in sheets.items():
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for row in itertools.chain([header], rows):
            cells: list[object] = list(row)
            for index, value in enumerate(row):
                if isinstance(value, str) and value.startswith("="):
                    cells[index] = cell = WriteOnlyCell(sheet, value)
                    cell.data_type = "s"
            sheet.append(cells)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()
