import shutil

import pytest

from adapters.files.documents import parse_documents
from adapters.files.fabric_reader import read_fabric
from adapters.files.fabric_writer import fabric_sheets, write_fabric
from adapters.files.table_writer import workbook_bytes
from ofm.design import testbed
from ofm.errors import BadInput
from ofm.model.fabric import Fabric
from ofm.model.plant import Device, Plant
from tests.support.samples import ROOT
from tests.support.site import ofm

SAVED_AS = {
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 tabs": lambda text: text.replace(",", "\t").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "semicolons with a hint": lambda text: ("sep=;\n" + text.replace(",", ";")).encode(),
    "title and blank rows": lambda text: ("Hall B, câblage\n\n" + text.replace("\n", "\n,,,\n")).encode("cp1252"),
    "padding": lambda text: text.replace(",", " ,\xa0").encode(),
    "headings as words": lambda text: (
        text.partition("\n")[0].replace("_", " ").title() + text[text.index("\n") :]
    ).encode(),
    "trailing columns": lambda text: text.replace("\n", ",,\n").encode(),
}


def contents(fabric):
    return fabric.plant.devices, fabric.plant.fibers, set(fabric.links)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "examples/testbed", tmp_path / "fabric")


@pytest.mark.parametrize("how", SAVED_AS)
def test_tables_as_people_save_them_read_like_clean_ones(folder, how):
    for file in list(folder.iterdir()):
        file.write_bytes(SAVED_AS[how](file.read_text()))
        file.rename(file.with_name(file.name.title()))
    assert contents(read_fabric(folder)) == contents(testbed.testbed())


def test_names_in_another_letter_case_are_the_same_devices(folder):
    (folder / "links.csv").write_text((folder / "links.csv").read_text().upper())
    assert contents(read_fabric(folder)) == contents(testbed.testbed())


def test_a_workbook_reads_like_the_folder(tmp_path):
    sheets = {name.title(): sheet for name, sheet in fabric_sheets(testbed.testbed()).items()}
    (tmp_path / "f.xlsx").write_bytes(workbook_bytes(sheets))
    assert contents(read_fabric(tmp_path / "f.xlsx")) == contents(testbed.testbed())


def test_a_name_like_a_formula_stays_text_and_comes_back(tmp_path):
    fabric = Fabric(Plant([Device("=1+1", "leaf")], {}), ())
    write_fabric(fabric, tmp_path)
    (tmp_path / "f.xlsx").write_bytes(workbook_bytes(fabric_sheets(fabric)))
    assert "'=1+1" in (tmp_path / "devices.csv").read_text()
    assert [*read_fabric(tmp_path).plant.devices] == [*read_fabric(tmp_path / "f.xlsx").plant.devices] == ["=1+1"]


def test_check_reports_every_error_at_once_with_file_and_row(folder):
    additions = {
        "devices": "leaf1,leaf\nx,lief\n",
        "links": "leaf1,1,spine9,1\nspare-leaf1,1,leaf2,99\n",
        "fibers": "leaf1,9,ocs1,17,380\nleaf1,10,ocs1,x,381\n",
    }
    for name, rows in additions.items():
        with (folder / f"{name}.csv").open("a") as file:
            file.write(rows)
    problems = "\n".join(ofm("check", folder, "--json", expect=2)["problems"])
    for expected in (
        "devices.csv, row 21: leaf1 is already listed (row 6)",
        "row 22: x has kind 'lief'. Did you mean leaf?",
        "fibers.csv, row 146: ocs1 ingress 17 is already used by host3:mlx5_0 (row 18)",
        "row 147: ingress is 'x'",
        "links.csv, row 66: leaf1:1 is already used in row 2",
        "'spine9' is not in devices.csv",
        "row 67: spare-leaf1 is a spare",
        "and leaf2:99 is not",
    ):
        assert expected in problems


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header"),
        (b"name,knd\n", "lacks kind"),
        (b"\x00\x01\x02", "not a text file"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_an_unusable_table_names_the_cause(folder, content, cause):
    (folder / "devices.csv").write_bytes(content)
    assert cause in ofm("check", folder, expect=2)


def test_check_names_the_roles_that_no_spare_can_fill():
    report = ofm("check", ROOT / "examples/mixed", "--json")
    assert report["unprotected"] == ["leaf1", "leaf2", "leaf3", "leaf4"]
    assert "direct cables" in report["reasons"]["leaf1"]
    assert (report["counts"]["ocs"], report["counts"]["links"]) == (2, 24)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("text", "cause"), [(BOMB, "values"), ("[" * 9999, "nest"), ("a: 1\na: 2", "line 2: 'a' is given twice")]
)
def test_hostile_or_ambiguous_yaml_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        parse_documents(text, "f.yaml")
