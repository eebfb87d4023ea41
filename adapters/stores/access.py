"""Tokens, kept as hashes, and the audit trail."""

from __future__ import annotations

import hashlib
import secrets
import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from adapters.stores.database import Database
from adapters.stores.schema import audit, tokens
from ofm.errors import BadInput, NotFound


class Caller(NamedTuple):
    name: str
    role: str


def new_token() -> str:
    return "ofm_" + secrets.token_urlsafe(32)


def token_hash(token: str) -> str:
    """Tokens are 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class AccessStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def callers(self) -> dict[str, Caller]:
        """By the hash of their token."""
        with self._database.reading() as connection:
            return {row.sha256: Caller(row.name, row.role) for row in connection.execute(sa.select(tokens))}

    def add(self, caller: Caller, token: str) -> None:
        with self._database.writing() as connection:
            if connection.execute(sa.select(tokens.c.name).where(tokens.c.name == caller.name)).first():
                raise BadInput(f"There is already a token named {caller.name}. Revoke it, or choose another name.")
            connection.execute(
                tokens.insert().values(**caller._asdict(), sha256=token_hash(token), created=time.time())
            )

    def revoke(self, name: str) -> None:
        with self._database.writing() as connection:
            if not connection.execute(tokens.delete().where(tokens.c.name == name)).rowcount:
                raise NotFound(f"There is no stored token named {name!r}. `ofm token list` shows them.")

    def note(self, actor: str, address: str, action: str, status: int, detail: str) -> None:
        values = {"actor": actor, "address": address, "action": action, "status": status, "detail": detail}
        with self._database.writing() as connection:
            connection.execute(audit.insert(), {"time": time.time(), **values})

    def trail(self, limit: int) -> list[dict[str, Any]]:
        with self._database.reading() as connection:
            rows = connection.execute(sa.select(audit).order_by(audit.c.seq.desc()).limit(limit)).mappings().all()
        return [dict(row) for row in reversed(rows)]
