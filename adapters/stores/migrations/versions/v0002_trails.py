"""Format 2: an operation's record says where its light is, and what it still owes.

No table changes, and records of format 1 are read as they are. The version keeps an older ofm from misreading
the new records.
"""

revision = "2"
down_revision = "1"


def upgrade() -> None:
    pass
