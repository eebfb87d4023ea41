from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT.parent / "shared" / "samples"


def sample(name):
    if not (SAMPLES / name).exists():
        pytest.skip(f"the public sample {name} is not beside the checkout")
    return SAMPLES / name
