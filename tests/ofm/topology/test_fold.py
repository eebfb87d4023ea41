import pytest
from hypothesis import given
from hypothesis import strategies as st

from ofm.errors import BadInput
from ofm.names import compress, expand
from ofm.topology.fold import fold
from tests.support.rig import Rig


def paths(edges, levels):
    neighbors = {}
    for edge in edges.split():
        a, b = edge.split("-")
        neighbors.setdefault(a, set()).add(b)
        neighbors.setdefault(b, set()).add(a)
    return fold(neighbors, {name: levels[name[0]] for name in neighbors if name[0] in levels})


def test_rail_hosts_are_grouped_by_the_leaves_they_share_even_with_a_rail_down():
    found = paths("h1-l1 h1-l2 h2-l1 h3-l3 h3-l4 l1-s1 l2-s2 l3-s1 l4-s2", {"l": 0, "s": 1})
    assert found == {"h1": ("l1_l2", "s1_s2"), "h2": ("l1_l2", "s1_s2"), "h3": ("l3_l4", "s1_s2")}


def test_islands_stay_separate_trees_and_a_core_joins_pods():
    found = paths("h1-l1 h2-l2 h3-l3 l1-s1 l2-s2 l3-s3 s1-c1 s2-c1", {"l": 0, "s": 1, "c": 2})
    assert found == {"h1": ("l1", "s1", "c1"), "h2": ("l2", "s2", "c1"), "h3": ("l3", "s3")}


def test_leaves_linked_to_each_other_share_a_root():
    found = paths("h1-l1 h2-l2 h3-l3 l1-l2", {"l": 0})
    assert found == {"h1": ("l1", "fabric-l1"), "h2": ("l2", "fabric-l1"), "h3": ("l3",)}


def test_under_role_naming_a_failover_changes_nothing_for_schedulers():
    rig = Rig()
    rig.state.by_role = True
    before = rig.state.topology()
    rig.fail("leaf3")
    assert rig.state.topology() == before


@given(st.sets(st.from_regex(r"[ab]-?[019]{0,3}", fullmatch=True)))
def test_a_hostlist_expands_to_the_names_it_was_made_from(names):
    assert sorted(expand(",".join(compress(names)))) == sorted(names)


@pytest.mark.parametrize("text", ["n[1-", "n[3-1]", "n[1-999999999]", "n[1-9999][1-9999]", "n]"])
def test_a_bad_or_huge_hostlist_is_refused(text):
    with pytest.raises(BadInput):
        expand(text)
