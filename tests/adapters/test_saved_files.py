"""Text and numbers, as people save them."""

import tracemalloc

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.engines.output_file import OutputFile
from adapters.files import workbook
from adapters.files.change_tables import read_demand
from adapters.files.documents import read_settings
from adapters.files.fabric_reader import read_fabric
from adapters.files.numbers import Ambiguous, NumberColumn
from adapters.files.text import decode, read_plain_text
from adapters.probes.results import read_measurements
from ofm import Workspace
from ofm.errors import BadInput

WESTERN = ["café", "Zürich", "“x”", "€", "São João", "Ø", "µ", "°", "5\xa0m", "ÉTAGE", "Größe"]
OTHERS = ["✓\u200b", "стойка", "ラック", "Łódź", "\u2212"]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@given(data=st.data())
def test_text_comes_back_as_it_was_typed(encoding, data):
    words = data.draw(st.lists(st.sampled_from(WESTERN + OTHERS * (encoding in UNICODE)), min_size=1, max_size=30))
    text = "name,kind,model\n" + "".join(f"leaf{n},leaf,{word}\n" for n, word in enumerate(words))
    assert decode(text.replace("\n", "\r\n").encode(encoding), "devices.csv") == text


@pytest.mark.parametrize("stray", [b"\xe9", b"\x96", b"\xff"])
def test_one_stray_byte_is_named_and_spoils_no_other_name(stray):
    with pytest.raises(BadInput, match=r"devices\.csv, line 3: the file is UTF-8, but this line is not"):
        decode("name,kind\ncafé,host\n".encode() + b"x" + stray + b",host\n", "devices.csv")


def test_configuration_and_secrets_are_never_guessed_at(tmp_path):
    file = tmp_path / "ofm.yaml"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        file.write_bytes("a: 1\r\npassword: café\r\n".encode(encoding))
        assert read_settings(file) == {"a": 1, "password": "café"}
    file.write_bytes("a: 1\npassword: café!\n".encode("cp1252"))
    for read, message in ((read_settings, "line 2"), (read_plain_text, "not UTF-8")):
        with pytest.raises(BadInput, match=message) as refused:
            read(file)
        assert "caf" not in str(refused.value)


@pytest.mark.parametrize(
    ("delimiter", "cells", "rates"),
    [
        (";", ["2.400", "1.200,5"], [2400, 1200.5]),
        (",", ["2.400", '"1.200,5"'], [2400, 1200.5]),
        (";", ["2,400", "1,200.5"], [2400, 1200.5]),
        (";", ["2,400", "0,5"], [2.4, 0.5]),
        ("\t", ["2.400", "12.25"], [2.4, 12.25]),
        (";", ["2.400", "1.000.000"], [2400, 1e6]),
        (",", ["2.400", "17"], [2.4, 17]),
        (";", ["1 200,5", "1'200.5"], [1200.5, 1200.5]),
        (";", ["17", "2.400"], None),
        (",", ["17", '"2,400"'], None),
        (";", ["1.5", "2.400", "1,5"], None),
    ],
)
def test_a_number_is_read_as_its_column_shows_or_is_named(tmp_path, delimiter, cells, rates):
    rows = [("src", "dst", "gbps"), *(("a", f"b{n}", cell) for n, cell in enumerate(cells))]
    (file := tmp_path / "t.csv").write_text("".join(delimiter.join(row) + "\n" for row in rows))
    if rates:
        assert [row["gbps"] for row in read_demand(file)] == rates
        assert read_measurements(file).gbps.tolist() == [rate for rate in rates if rate < 1e6]
    for read in () if rates else (read_demand, read_measurements):
        with pytest.raises(BadInput, match=r"t\.csv, row 3: gbps is '2[.,]400', which could be 2\.4 or 2400"):
            read(file)


@given(st.lists(st.integers(0, 10**10), min_size=1, max_size=6), st.integers(0, 3), st.booleans(), st.booleans())
def test_no_column_of_one_style_is_ever_misread(numbers, decimals, grouped, comma):
    texts = [f"{number / 10**decimals:{',' * grouped}.{decimals}f}" for number in numbers]
    texts = [text.translate(str.maketrans(".,", ",.")) if comma else text for text in texts]
    column = NumberColumn(lambda: texts)
    for number, text in zip(numbers, texts, strict=True):
        try:
            assert column.read(text) == number / 10**decimals
        except Ambiguous:
            assert len(text) <= 7 and text[-4] in ".,"


def test_a_workbooks_own_numbers_are_not_swayed_by_text_beside_them(tmp_path):
    book = openpyxl.Workbook()
    for row in (("src", "dst", "gbps"), ("a", "b", 1.234), ("a", "c", "1.200,5"), ("a", "d", "2.400")):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert [row["gbps"] for row in read_demand(tmp_path / "t.xlsx")] == [1.234, 1200.5, 2400]


@pytest.mark.parametrize(
    ("cells", "ports"),
    [
        (["17.000", "18"], None),
        (["17.000", "18.0"], [17, 18]),
        (["17.000", "96.000"], [17, 96]),
        (["1.000", "1.001"], [1000, 1001]),
    ],
)
def test_an_ocs_port_is_read_as_its_column_shows_or_is_named(tmp_path, cells, ports):
    (tmp_path / "devices.csv").write_text("name,kind\nh,host\no,ocs\n")
    (tmp_path / "links.csv").write_text("a_device,a_port,b_device,b_port\n")
    rows = "".join(f"h,{n},o,{cell},{2000 + n}\n" for n, cell in enumerate(cells))
    (tmp_path / "fibers.csv").write_text("device,port,ocs,ingress,egress\n" + rows)
    if ports:
        assert [fiber.ingress for fiber in read_fabric(tmp_path).plant.fibers.values()] == ports
    else:
        with pytest.raises(BadInput, match=r"row 2: ingress is '17\.000', which could be 17 or 17000"):
            read_fabric(tmp_path)


def test_a_total_row_under_probe_results_is_not_a_host(tmp_path):
    (tmp_path / "r.csv").write_text("src,dst,gbps\nb,a,390\na,c,\nTotal,,390\n")
    read = read_measurements(tmp_path / "r.csv")
    assert (read.hosts, read.src.tolist(), read.dst.tolist(), len(read.problems)) == (["a", "b", "c"], [1], [0], 2)


def test_a_small_file_takes_little_memory_whatever_the_limit(tmp_path):
    (path := tmp_path / "topology.conf").write_text("SwitchName=a Nodes=b\n")
    tracemalloc.start()
    try:
        assert read_plain_text(path) == OutputFile(path.name, Workspace(tmp_path)).text() == path.read_text()
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


def test_the_sheets_of_a_workbook_share_one_limit_on_blank_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MAX_SPAN", 3 * 16384)
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("second")):
        for row in (1, 2):
            sheet.cell(row, 1, "name"), sheet.cell(row, 16384, " ")
    book.save(tmp_path / "t.xlsx")
    first, second = workbook.read_workbook(tmp_path / "t.xlsx").values()
    assert [cells[0] for _, cells in first] == ["name", "name"]
    with pytest.raises(BadInput, match="sheet second, row 2"):
        list(second)
