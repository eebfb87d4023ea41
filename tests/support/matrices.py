"""Synthetic bandwidth matrices with known faults."""

import numpy as np

from ofm.tomography.matrix import Measurements

NOISE = 0.05


def random_case(seed, healthy, hosts=None, group=None):
    """Half the fabrics are oversubscribed. Each of one to three faults costs from 30% to 70%."""
    rng = np.random.default_rng(seed)
    n, size = hosts or rng.choice([16, 32, 64]), group or rng.choice([4, 8])
    labels = rng.permutation(n) // size
    gbps = np.where(labels[:, None] == labels, 380.0, 380 * (0.6 if group else rng.choice([1, 1, 0.5, 0.75])))
    truth, victims = set(), iter(rng.permutation(n))
    for kind in rng.choice(["sender", "receiver", "one way", "pair"], 0 if healthy else rng.integers(1, 4)):
        a, b = next(victims), next(victims)
        cells = {"sender": (a, slice(None)), "receiver": (slice(None), a), "one way": (a, b), "pair": ([a, b], [b, a])}[
            kind
        ]
        gbps[cells] *= 1 - rng.uniform(0.3, 0.7)
        names = {"one way": ("pair", f"h{a}->h{b}"), "pair": ("pair", f"h{min(a, b)}<->h{max(a, b)}")}
        truth.add(names.get(kind, (str(kind), f"h{a}")))
    np.fill_diagonal(gbps, np.nan)
    return gbps * rng.normal(1, NOISE, gbps.shape), truth


def as_measurements(gbps):
    src, dst = np.nonzero(~np.isnan(gbps))
    zero, unknown = np.zeros(len(src), int), np.full(len(src), np.nan)
    return Measurements(
        [f"h{n}" for n in range(len(gbps))],
        [""],
        [""],
        src,
        dst,
        gbps[src, dst],
        zero,
        zero,
        unknown,
        unknown,
        zero > 0,
        [],
    )


def write_matrix(path, gbps):
    rows = (f"h{a},h{b},{gbps[a, b]:.2f}\n" for a, b in np.argwhere(~np.isnan(gbps)).tolist())
    path.write_text("src,dst,gbps\n" + "".join(rows))
    return path
