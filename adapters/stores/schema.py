"""The tables of the state, as the newest migration leaves them."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, MetaData, Table, Text

metadata = MetaData()

operations = Table(
    "operations",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("created", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("key", Text),
    Column("unfinished", Boolean, nullable=False),
    Column("record", Text, nullable=False),
    Index("operations_by_key", "actor", "key", unique=True),
    Index("operations_by_time", "actor", "created"),
    Index("operations_unfinished", "unfinished"),
)
intent = Table(
    "intent",
    metadata,
    Column("entry", Text, primary_key=True),
    Column("base", Text, nullable=False),
    Column("value", Text, nullable=False),
)
control = Table(
    "control",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("revision", BigInteger, nullable=False),
    Column("leader", Text, nullable=False),
    Column("lease_until", Double, nullable=False),
)
settings = Table("settings", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False))
tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("sha256", Text, nullable=False, unique=True),
    Column("created", Double, nullable=False),
)
audit = Table(
    "audit",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("time", Double, nullable=False),
    Column("actor", Text, nullable=False),
    Column("address", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("status", Integer, nullable=False),
    Column("detail", Text, nullable=False),
)
