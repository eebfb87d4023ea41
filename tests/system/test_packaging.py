import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.samples import ROOT
from tests.support.site import OFM

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SHIPPED = [
    Requirement(text)
    for group, texts in {"": PROJECT["dependencies"], **PROJECT["optional-dependencies"]}.items()
    if group != "dev"
    for text in texts
]
OWN = ("ofm", "policies", "adapters", "api", "emulator")
THEIR_TEST = """
import adapters, api, pytest

@pytest.mark.parametrize("protocol", ["restconf", "netconf"])
def test_it(ofm_emulator, protocol):
    assert ofm_emulator(protocol=protocol).plant.capacity() == 1
    import adapters, api, emulator
    assert adapters.THEIRS and api.THEIRS and emulator.THEIRS
"""


def test_a_project_with_packages_of_the_same_names_keeps_them_and_has_the_fixture(tmp_path):
    for name in OWN[1:]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("THEIRS = True\n")
    (tmp_path / "test_theirs.py").write_text(THEIR_TEST)
    for arguments, expected in ((["pytest", "-q"], "2 passed"), (["ofm", "--help"], "Usage")):
        done = subprocess.run([sys.executable, "-m", *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert expected in done.stdout, done.stdout + done.stderr
    env = {**os.environ, "PYTHONPATH": str(tmp_path)}
    for command in ([OFM], [sys.executable, "-m", "ofm"]):
        done = subprocess.run([*command, "check", ROOT / "examples/testbed"], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


def test_every_library_that_is_imported_is_declared():
    imported = set()
    for file in (file for package in OWN for file in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            imported |= {name.partition(".")[0] for name in names}
    declared, owners = {canonicalize_name(each.name) for each in SHIPPED}, packages_distributions()
    libraries = imported - {*OWN, *sys.stdlib_module_names}
    assert [name for name in libraries if declared.isdisjoint(map(canonicalize_name, owners[name]))] == []


def test_the_pins_cover_what_is_declared_and_name_no_registry():
    lines = (ROOT / "deploy/constraints.txt").read_text().splitlines()
    assert [line for line in lines if not re.fullmatch(r"[a-z0-9.-]+==[0-9a-z.]+", line)] == []
    pins = dict(line.split("==") for line in lines)
    assert [each for each in SHIPPED if pins[canonicalize_name(each.name)] not in each.specifier] == []
