"""The `ofm` command, and `python -m ofm`."""

import sys
from importlib.util import find_spec
from pathlib import Path


def main() -> None:
    # The current folder and PYTHONPATH come first, and may hold a project with an `api` of its own.
    home = Path(__file__).parent.parent
    specs = {name: find_spec(name) for name in ("api", "adapters", "emulator", "policies")}
    if any(not spec or spec.origin != str(home / name / "__init__.py") for name, spec in specs.items()):
        sys.path.insert(0, str(home))
    from api import cli

    cli.main()


if __name__ == "__main__":
    main()
