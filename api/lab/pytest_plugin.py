"""The `ofm_emulator` fixture, for any project that has `ofm` installed."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from emulator.lab import Lab
    from ofm.model.fabric import Fabric


@pytest.fixture
def ofm_emulator(tmp_path: Path) -> Iterator[Callable[..., Lab]]:
    """Call it to start emulated switches: `ofm_emulator(fabric=None, protocol="restconf", **behavior)`.

    Without a fabric it emulates the testbed. Everything is stopped when the test ends.
    """
    from adapters.files.fabric_reader import read_fabric
    from emulator.lab import Lab
    from emulator.switch import Behavior
    from ofm.design.testbed import testbed

    numbers = itertools.count(1)
    with ExitStack() as stack:

        def start(
            fabric: Fabric | Path | str | None = None,
            protocol: str = "restconf",
            connected: bool = True,
            **behavior: Any,
        ) -> Lab:
            if isinstance(fabric, Path | str):
                fabric = read_fabric(Path(fabric))
            folder = tmp_path / f"lab{next(numbers)}"
            return stack.enter_context(Lab(fabric or testbed(), folder, protocol, Behavior(**behavior), connected))

        yield start
