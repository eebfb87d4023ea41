from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT.parent / "shared" / "samples"
ABSENT = "a public sample is not beside the checkout"


def sample(name):
    if not (SAMPLES / name).exists():
        pytest.skip(f"{ABSENT}: {name}")
    return SAMPLES / name
