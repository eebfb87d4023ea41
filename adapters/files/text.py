"""Reads text as people save it, and writes it so that no reader ever sees half a file."""

from __future__ import annotations

import contextlib
import io
import os
import re
import secrets
import stat
from pathlib import Path

from ofm.errors import BadInput

MAX_FILE_BYTES = 256 << 20
SAVED_AS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
"""A table has too few accents to tell one code page from another, so only the commonest is considered."""
_UTF_8_LETTER = re.compile(rb"[\xc2-\xc5\xce\xd0\xd1][\x80-\xbf]|[\xe1-\xef][\x80-\xbf]{2}|\xf0\x9f")


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    data = io.BytesIO()
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            # In pieces: a pipe has no size, and one read of `limit` bytes would reserve them all.
            while max(size, data.tell()) <= limit and (piece := file.read(1 << 20)):
                data.write(piece)
    except (OSError, ValueError) as error:
        raise BadInput(f"{path}: cannot be read ({getattr(error, 'strerror', error)}). Check the path.") from None
    if max(size, data.tell()) > limit:
        raise BadInput(f"{path}: larger than the limit of {limit >> 20} MiB.")
    return data.getvalue()


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit), path.name)


def read_plain_text(path: Path) -> str:
    """A secret, or a file that ofm wrote. A guess at its encoding could only make it wrong."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeError:
        raise BadInput(f"{path.name}: not UTF-8. Save it as UTF-8.") from None


def decode(data: bytes, name: str) -> str:
    """The text of a file that someone saved."""
    from charset_normalizer import from_bytes

    # Tables are not prose, so no reading is dropped for looking odd, and valid UTF-8 is not second-guessed.
    readings = from_bytes(data, cp_isolation=SAVED_AS, threshold=100, preemptive_behaviour=False)
    best = min(readings, key=lambda each: each.encoding != "utf_8" or "\0" in str(each), default=None)
    if best is None or "\0" in (text := str(best)):
        raise BadInput(f"{name}: not a text file, or cut short. Save it as UTF-8.")
    if best.encoding == "cp1252" and _UTF_8_LETTER.search(data):
        line = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise BadInput(f"{name}, line {line}: the file is UTF-8, but this line is not. Type its odd character again.")
    return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def write_atomically(path: Path, content: str | bytes, mode: int | None = None) -> None:
    """Replace the file in one step. An existing file keeps its owner and mode. Raises OSError."""
    path = Path(os.path.realpath(path))
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    old = path.stat() if path.exists() else None
    if old and not stat.S_ISREG(old.st_mode):
        raise OSError(0, "it is not a regular file")
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode or 0o644), "wb") as file:
            if old and mode is None:
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                with contextlib.suppress(PermissionError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_output(path: Path, content: str | bytes) -> None:
    """Write a file that the user asked for."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise BadInput(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None
