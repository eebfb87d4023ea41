"""Format 1: the journal, the intent, leadership, tokens and the audit trail."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    def required(**columns: type[sa.types.TypeEngine]) -> list[sa.Column]:  # type: ignore[type-arg]
        return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]

    op.create_table(
        "operations",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("key", sa.Text),
        *required(id=sa.Text, created=sa.Double, actor=sa.Text, unfinished=sa.Boolean, record=sa.Text),
        sa.UniqueConstraint("id"),
    )
    op.create_index("operations_by_key", "operations", ["actor", "key"], unique=True)
    op.create_index("operations_by_time", "operations", ["actor", "created"])
    op.create_index("operations_unfinished", "operations", ["unfinished"])
    op.create_table("intent", sa.Column("entry", sa.Text, primary_key=True), *required(base=sa.Text, value=sa.Text))
    op.create_table("settings", sa.Column("name", sa.Text, primary_key=True), *required(value=sa.Text))
    op.create_table(
        "tokens",
        sa.Column("name", sa.Text, primary_key=True),
        *required(role=sa.Text, sha256=sa.Text, created=sa.Double),
        sa.UniqueConstraint("sha256"),
    )
    op.create_table(
        "audit",
        sa.Column("seq", sa.Integer, primary_key=True),
        *required(time=sa.Double, actor=sa.Text, address=sa.Text, action=sa.Text, status=sa.Integer, detail=sa.Text),
    )
    control = op.create_table(
        "control",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        *required(revision=sa.BigInteger, leader=sa.Text, lease_until=sa.Double),
    )
    op.bulk_insert(control, [{"id": 1, "revision": 0, "leader": "", "lease_until": 0}])
