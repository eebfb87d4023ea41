"""A program written against a release keeps working. The files under `released/` only ever gain lines."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.contract.surface import PARTS


@pytest.mark.parametrize("part", PARTS)
def test_nothing_that_was_released_is_gone_and_nothing_more_is_demanded(part, tmp_path):
    released = set((Path(__file__).parent / "released" / f"{part}.txt").read_text().splitlines())
    now = set(PARTS[part](tmp_path))
    assert sorted(line for line in released - now if not line.startswith("REQUIRED")) == []
    owners = {
        line.removeprefix("REQUIRED ").rpartition(" ")[0] for line in now - released if line.startswith("REQUIRED")
    }
    known = {line.partition(": ")[0] for line in released} | {line.partition(").")[0] + ")" for line in released}
    assert sorted(owners & known) == []


OUTSIDE_TEST = """
import httpx

def test_it(ofm_emulator):
    with ofm_emulator(fabric=None, protocol="restconf", connected=True, switching_s=0, egress_in_use="break") as lab:
        url = lab.urls["ocs1"].removeprefix("restconf+") + "/api/data/optical-switch:cross-connects"
        assert len(httpx.get(url, auth=("admin", "root")).json()["optical-switch:cross-connects"]["pair"]) == 128
        lab.plant.kill("leaf3")
        assert (lab.plant.capacity(), len(lab.plant.links_up()), len(lab.switches["ocs1"].pairs)) == (0.875, 56, 128)
        lab.plant.mend("leaf3")
        assert set(lab.settings()) == {"switches", "subnet"} and lab.control_url and lab.folder.is_dir()
"""


def test_the_pytest_fixture_works_in_another_project(tmp_path):
    (tmp_path / "test_outside.py").write_text(OUTSIDE_TEST)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr
