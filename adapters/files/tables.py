"""Tables as people really save them: any delimiter, a title above the header, blank rows, xlsx."""

from __future__ import annotations

import csv
import io
import itertools
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from adapters.files.text import MAX_FILE_BYTES, decode, read_bytes
from ofm.errors import BadInput, did_you_mean

MAX_ROWS = 5_000_000
MAX_PROBLEMS = 200
HEADER_WITHIN = 50
DELIMITERS = ",;\t|"
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff"))
_WHOLE = re.compile(r"\+?([0-9]{1,9})(?:[.,]0{1,2})?")
_GROUPED = re.compile(r"[0-9]{1,3}(?:[,. '’\u202f][0-9]{3})+")
Rows = Iterable[tuple[int, Sequence[str]]]


@dataclass(frozen=True)
class Columns:
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)

    def name_of(self, heading: str) -> str:
        """`A Device`, `a-device` and `aDevice` are all a_device."""
        plain = re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")
        known = {name: name for name in (*self.required, *self.optional)} | dict(self.aliases)
        squeezed = {name.replace("_", ""): meant for name, meant in known.items()}
        return squeezed.get(plain.replace("_", ""), plain)


@dataclass(frozen=True)
class Table:
    name: str
    header: tuple[str, ...]
    rows: list[tuple[int, Sequence[str]]]
    """Each row's number in the file, and one cell for each heading."""

    def select(self, *columns: str) -> Iterator[tuple[int, list[str]]]:
        """The named cells of each row. An absent column reads as blank."""
        indexes = [self.header.index(name) if name in self.header else None for name in columns]
        for number, cells in self.rows:
            yield number, ["" if index is None else cells[index] for index in indexes]

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        for number, cells in self.rows:
            yield number, {name: cell for name, cell in zip(self.header, cells, strict=True) if name and cell}


class Problems:
    """Collects every error in a set of tables, so that one run shows them all."""

    def __init__(self) -> None:
        self.found: list[str] = []
        self.count = 0

    def add(self, table: str, row: int, message: str) -> None:
        self.count += 1
        if self.count <= MAX_PROBLEMS:
            self.found.append(f"{table}, row {row}: {message}")

    def raise_any(self) -> None:
        more = [f"There are {self.count - MAX_PROBLEMS:,} more problems."] if self.count > MAX_PROBLEMS else []
        if self.found:
            raise BadInput(*self.found, *more)


def read_table(path: Path, columns: Columns, sheet: str | None = None) -> Table:
    """A CSV file, or a workbook's sheet of that name (else its first)."""
    data = read_bytes(path)
    if not data.startswith(b"PK\x03\x04"):
        return parse_table(decode(data, path.name), path.name, columns)
    sheets = read_workbook(path)
    title = sheet if sheet in sheets else next(iter(sheets))
    return table_from(sheets[title], f"{path.name}, sheet {title}", columns)


def read_columns(path: Path, columns: Columns) -> tuple[Sequence[int], dict[str, list[str]]]:
    """Row numbers, and cells by column. A large tidy file is split whole, with no object for each row."""
    data = read_bytes(path)
    first, _, body = data.rstrip(b"\r\n").replace(b"\r\n", b"\n").partition(b"\n")
    if data.isascii() and len(body) > 100_000 and not any(mark in body for mark in b" \t\r\0\"'=#"):
        header, count = [*map(columns.name_of, first.decode().split(","))], body.count(b"\n") + 1
        # Each line's end becomes a cell of its own, which shows whether every row has the same width.
        cells, width = body.decode().replace("\n", ",\n,").split(","), len(header) + 1
        regular = len(cells) == count * width - 1 and cells[width - 1 :: width].count("\n") == count - 1
        if regular and len(set(header)) == len(header) and set(columns.required) <= set(header) and count <= MAX_ROWS:
            return range(2, count + 2), {name: cells[index::width] for index, name in enumerate(header)}
    table = read_table(path, columns)
    return [row for row, _ in table.rows], {
        name: [row[n] for _, row in table.rows] for n, name in enumerate(table.header)
    }


def parse_table(text: str, name: str, columns: Columns) -> Table:
    head = text[:65536]

    def fitness(delimiter: str) -> int:
        rows = itertools.islice(
            csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True), HEADER_WITHIN
        )
        return max((_headings_found(row, columns) for row in rows), default=0)

    try:
        delimiter = max(DELIMITERS, key=fitness)
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        tidy = text.isascii() and not re.search(r"[ '=\"]" if delimiter == "\t" else r"[ \t'=\"]", text)
        return table_from(((reader.line_num, row if tidy else [*map(clean, row)]) for row in reader), name, columns)
    except csv.Error as error:
        raise BadInput(f"{name}: not a readable table ({error}). Look for a quote that is never closed.") from None


def clean(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).translate(_INVISIBLE).replace("\xa0", " ")
    cell = cell.strip()
    if cell[:1] == "'" and (cell[1:2] in _FORMULA or cell[1:].isdigit()):
        return cell[1:]
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def _headings_found(row: Sequence[str], columns: Columns) -> int:
    return len({columns.name_of(clean(cell[:100])) for cell in row[:500]} & set(columns.required))


def table_from(rows: Rows, name: str, columns: Columns) -> Table:
    remaining = iter(rows)
    raw_header, header = _find_header(remaining, name, columns)
    width = len(header)
    body: list[tuple[int, Sequence[str]]] = []
    problems = Problems()
    for number, cells in remaining:
        if len(cells) != width or not cells[0] or cells[0][0] == "#" or cells == raw_header:
            if (
                not any(cells)
                or cells == raw_header
                or (cells[0].startswith("#") and sum(map(bool, cells)) < len(columns.required))
            ):
                continue
            if any(cells[width:]):
                problems.add(
                    name,
                    number,
                    f"{len(cells)} cells, but the header has {width}. Quote a cell that holds the delimiter.",
                )
            cells = [*cells[:width], *[""] * (width - len(cells))]
        body.append((number, cells))
        if len(body) > MAX_ROWS:
            raise BadInput(f"{name}: more than the limit of {MAX_ROWS:,} rows.")
    problems.raise_any()
    return Table(name, header, body)


def _find_header(
    rows: Iterator[tuple[int, Sequence[str]]], name: str, columns: Columns
) -> tuple[Sequence[str], tuple[str, ...]]:
    wanted = ",".join(columns.required)
    nearest: tuple[int, int, Sequence[str]] = (0, 0, ())
    for number, cells in itertools.islice((row for row in rows if any(row[1])), HEADER_WITHIN):
        found = _headings_found(cells, columns)
        if found == len(columns.required):
            header = tuple(map(columns.name_of, cells))
            for column in (*columns.required, *columns.optional):
                if header.count(column) > 1:
                    raise BadInput(f"{name}, row {number}: two columns mean {column}. Remove or rename one.")
            return cells, header
        nearest = max(nearest, (found, number, cells), key=lambda entry: entry[0])
    found, number, cells = nearest
    if not found:
        raise BadInput(f"{name}: no header was found in the first rows. Start the table with: {wanted}")
    headings = [columns.name_of(cell) for cell in cells]
    missing = [column for column in columns.required if column not in headings]
    hint = did_you_mean(missing[0], set(headings) - set(columns.required)).replace("Did you mean", "Is it")
    raise BadInput(f"{name}, row {number}: the header lacks {', '.join(missing)}.{hint} It needs: {wanted}")


def read_workbook(path: Path) -> dict[str, list[tuple[int, list[str]]]]:
    """Each sheet's rows, by its title in lower case."""
    import openpyxl

    data = read_bytes(path)
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > 4 * MAX_FILE_BYTES:
            raise BadInput(f"{path.name}: unpacks to more than {4 * MAX_FILE_BYTES >> 20} MiB.")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some writers state a wrong size.
            rows = itertools.islice(enumerate(sheet.iter_rows(values_only=True), 1), MAX_ROWS + HEADER_WITHIN + 1)
            title = sheet.title.strip().casefold().removesuffix(".csv")
            sheets[title] = [(number, [*map(_cell_text, row)]) for number, row in rows if row]
    except BadInput:
        raise
    except Exception as error:  # openpyxl raises whatever its zip and XML layers do.
        raise BadInput(f"{path.name}: not a readable .xlsx workbook ({type(error).__name__}). Save it again.") from None
    if not sheets:
        raise BadInput(f"{path.name}: the workbook has no sheets.")
    return sheets


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else clean(str(value))


def whole_number(text: str) -> int | None:
    """17, 17.0, 1.7E+01 or 1,017. None for anything else."""
    if match := _WHOLE.fullmatch(text):
        return int(match[1])
    if len(text) < 14 and _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    number = decimal_number(text)
    return int(number) if number is not None and number.is_integer() else None


def decimal_number(text: str) -> float | None:
    """1.5 or 1,5. None for anything else, and for 1,500, which could be either."""
    text = text.replace("\u2212", "-")
    if "," in text and "." in text:
        text = text.replace(",", "") if text.rfind(".") > text.rfind(",") else text.replace(".", "").replace(",", ".")
    elif re.fullmatch(r"-?[1-9][0-9]{0,2},[0-9]{3}", text):
        return None
    text = re.sub(r"(?<=[0-9])[ '’\u202f](?=[0-9]{3})", "", text).replace(",", ".")
    return float(text) if re.fullmatch(r"[-+]?([0-9]{1,18}\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?", text) else None


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A cell that a spreadsheet would run as a formula gets a leading quote, which `clean` removes."""
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([f"'{c}" if isinstance(c, str) and c.startswith(_FORMULA) else c for c in row] for row in rows)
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
