"""Links moved beside the lower bound, and steering beside a uniform fabric."""

import random
import statistics
from collections import Counter
from collections.abc import Iterator

from benchmarks.report import row
from tests.simulation.requests import shuffled
from tests.support.fabrics import clos
from tests.support.rig import Rig

CASES = 20


def run() -> Iterator[str]:
    moved = bound = 0
    rig = Rig(clos(leaves=16, spines=8, hosts=1, parallel=2, units=4, spares=0, extra=0))
    trunks = [link for link in rig.fabric.links if "host" not in link.a.device]
    now = Counter((a.device, b.device) for a, b in rig.fabric.links)
    for seed in range(CASES):
        links = [*shuffled(random.Random(seed), rig.plant, trunks, 200), *set(rig.fabric.links) - set(trunks)]
        wanted = Counter((a.device, b.device) for a, b in links)
        rows = [{"a_device": a, "b_device": b} for a, b in wanted.elements()]
        plan = rig.ask("apply", dry_run=True, links=rows)
        assert plan.state == "planned", plan.reason
        moved, bound = moved + len(plan.added), bound + (wanted - now).total()
    what = f"links moved in {CASES} random rewirings, 4 full OCS units, ports blank"
    yield row(
        what,
        str(moved),
        "links that each pair lacks",
        str(bound),
        f"{moved / bound:.2f}x",
        "≤ 1.05x",
        moved <= 1.05 * bound,
    )

    mesh = Rig(clos(leaves=8, spines=7, hosts=1, parallel=4, units=2, spares=0, extra=0))
    assert mesh.ask("reshape", shape="full-mesh").state == "done"
    tree = Rig(clos(leaves=8, spines=4, hosts=1, parallel=2, units=2, spares=0, extra=4))
    for name, fabric in (("mesh of 8 leaves", mesh), ("2:1 fat tree of 8 leaves", tree)):
        loads = [
            fabric.ask("steer", dry_run=True, demand=skewed(seed)).report["worst_link_load"] for seed in range(CASES)
        ]
        before, after = (statistics.median(load[when] for load in loads) for when in ("before", "after"))
        what = f"worst link load, steered {name}, median of {CASES} skewed demands"
        yield row(
            what,
            f"{after:.0%}",
            "the uniform fabric",
            f"{before:.0%}",
            f"{after / before:.2f}x",
            "< 1x",
            after < before,
        )


def skewed(seed: int) -> list[dict[str, object]]:
    """Zipf: the k-th busiest pair of leaves carries 3,200 Gb/s divided by k."""
    pairs = [(a, b) for a in range(1, 9) for b in range(1, 9) if a != b]
    random.Random(seed).shuffle(pairs)
    return [{"src": f"leaf{a}", "dst": f"leaf{b}", "gbps": 3200 / k} for k, (a, b) in enumerate(pairs, 1)]
