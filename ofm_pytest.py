"""The `ofm_emulator` fixture, for any project that has `ofm` installed.

pytest loads this in every project, so it stands alone: the project may have an `api` or `adapters` of its own.
"""

from __future__ import annotations

import importlib.util
import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from emulator.lab import Lab
    from ofm.model.fabric import Fabric

_PACKAGES = ("adapters", "emulator", "policies")
_set_aside: dict[str, Any] = {}


@contextmanager
def _own_packages() -> Iterator[None]:
    """Inside it these names mean ofm's packages. Afterwards the project has its own back."""
    import ofm

    home = Path(ofm.__file__).parent.parent
    specs = {name: importlib.util.find_spec(name) for name in _PACKAGES}
    shadowed = {name for name, spec in specs.items() if not spec or spec.origin != str(home / name / "__init__.py")}

    def take_out() -> dict[str, Any]:
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in shadowed}

    theirs = take_out()
    sys.modules.update({name: module for name, module in _set_aside.items() if name.partition(".")[0] in shadowed})
    sys.path.insert(0, str(home))
    try:
        yield
    finally:
        sys.path.remove(str(home))
        _set_aside.update(take_out())
        sys.modules.update(theirs)


@pytest.fixture
def ofm_emulator(tmp_path: Path) -> Iterator[Callable[..., Lab]]:
    """Call it to start emulated switches: `ofm_emulator(fabric=None, protocol="restconf", **behavior)`.

    Without a fabric it emulates the testbed. Everything is stopped when the test ends.
    """
    with _own_packages():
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
            with _own_packages():
                return stack.enter_context(Lab(fabric or testbed(), folder, protocol, Behavior(**behavior), connected))

        yield start
