"""Runs other programs: never through a shell, and always with a time limit."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ofm.errors import UpstreamError

# Debian keeps the InfiniBand and Slurm tools here, off an ordinary user's PATH.
_SBIN = "/usr/sbin:/sbin"


def search_path() -> str:
    return f"{os.environ.get('PATH', os.defpath)}:{_SBIN}"


def run(
    command: Sequence[str], timeout_s: float = 60, env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> str:
    """The program's output. Raises UpstreamError if it is missing, fails or hangs."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=timeout_s,
            env={**os.environ, "PATH": search_path(), **(env or {})},
            cwd=cwd,
            check=False,
        )
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        raise UpstreamError(f"{command[0]} cannot be run ({why}). Install it, or add it to PATH.") from None
    except subprocess.TimeoutExpired:
        raise UpstreamError(f"{command[0]} did not finish within {timeout_s:g} s.") from None
    if done.returncode:
        lines = (done.stderr or done.stdout).decode(errors="replace").strip().splitlines() or ["no message"]
        raise UpstreamError(f"`{' '.join(command)[:120]}` failed: {lines[-1][:200].rstrip('.')}.")
    return done.stdout.decode(errors="replace")
