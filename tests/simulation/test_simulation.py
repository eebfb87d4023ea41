import pytest

from ofm.control.executor import Executor
from ofm.control.transaction import Transactions
from ofm.model.plant import Plant
from tests.simulation.schedule import ShakyJournal, World, failure_of

SEEDS = range(400)


def test_the_invariants_hold_on_every_schedule():
    assert not [*filter(None, map(failure_of, SEEDS))]


def test_a_schedule_replays_from_its_seed():
    first, second = [], []
    World(7, first.append).run()
    World(7, second.append).run()
    assert first == second != []


def trust_the_ok(self, ocs, change):
    self._switches[ocs].change(*({p.ingress: p.egress for p in side} for side in (change.disconnect, change.connect)))


def journal_after_the_move(self, operation, edits=(), record=ShakyJournal.record):
    if operation is None or operation.state != "running":
        record(self, operation, edits)


@pytest.mark.parametrize(
    ("owner", "name", "bug", "caught_as"),
    [
        (Executor, "_write", trust_the_ok, "differs from the intent"),
        (ShakyJournal, "record", journal_after_the_move, "differs from the intent"),
        (
            Transactions,
            "backward",
            lambda self, operation: self.end(operation, "rolled_back"),
            "differs from the intent",
        ),
        (Plant, "owns", lambda self, pair: pair.egress in self.receivers[pair.ocs], "foreign cross-connect"),
    ],
    ids=["no read-back", "light before the journal", "no undo", "foreign pairs taken for ours"],
)
def test_a_bug_put_in_on_purpose_is_caught(monkeypatch, owner, name, bug, caught_as):
    monkeypatch.setattr(owner, name, bug)
    assert any(caught_as in (failure_of(seed) or "") for seed in SEEDS)


@pytest.mark.parametrize("seed", [10384, 12941, 16148])
def test_an_operation_found_stuck_in_the_journal_is_retried_at_once(seed):
    assert failure_of(seed) is None
