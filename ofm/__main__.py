"""`python -m ofm`."""

import os
import sys

if __name__ == "__main__":
    # Python looks in the current folder first, and that may be a project with an `api` of its own.
    if sys.path[0] == os.getcwd() != os.path.dirname(os.path.dirname(__file__)):
        del sys.path[0]
    from api.cli import main

    main()
