"""A consistent copy of the state, taken while the controller runs. The copy is always SQLite."""

from __future__ import annotations

import os
import secrets
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from adapters.stores.database import Database
from adapters.stores.schema import control, metadata, operations
from ofm.errors import BadInput, Refused, StoreError


def back_up(source: Database, path: Path) -> int:
    """Returns the number of operations copied."""
    if path.exists():
        raise BadInput(f"{path} already exists. Choose another name.")
    if source.path and not source.path.exists():
        raise BadInput(f"There is no state at {source.path} yet.")
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        scratch.touch(0o600)
        with closing(Database(str(scratch))) as copy:
            count = copy_state(source, copy)
        os.replace(scratch, path)
    except OSError as error:
        raise StoreError(f"{path} cannot be written ({error.strerror}).") from None
    finally:
        for suffix in ("", "-wal", "-shm"):
            Path(f"{scratch}{suffix}").unlink(missing_ok=True)
    return count


def copy_state(source: Database, target: Database) -> int:
    """From one snapshot of the source, in one transaction, into a state that has no history.

    The copy keeps the source's format, so that a backup taken before an upgrade opens in the release before it.
    A target that is already newer keeps its own: the formats so far have the same tables.
    """
    with source.reading() as reader:
        version = str(reader.execute(sa.text("SELECT version_num FROM alembic_version")).scalar())
    target.upgrade(version)
    count = sa.select(sa.func.count()).select_from(operations)
    with source.reading() as reader, target.writing() as writer:
        reader.exec_driver_sql("BEGIN" if source.path else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        if writer.execute(count).scalar():
            raise Refused(f"{target.name} already has a history, and it is never overwritten. Use an empty state.")
        for table in metadata.sorted_tables:
            writer.execute(table.delete())
            # Sequence numbers are given anew, in order, so that PostgreSQL's counters stay right.
            columns = [column for column in table.columns if column.name != "seq"]
            for rows in reader.execute(sa.select(*columns).order_by(*table.primary_key)).mappings().partitions(500):
                writer.execute(table.insert(), [dict(row) for row in rows])
        writer.execute(control.update().values(leader="", lease_until=0))
        return int(writer.execute(count).scalar_one())
