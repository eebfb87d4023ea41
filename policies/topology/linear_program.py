"""Integer programs with named variables, solved by HiGHS."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping


class Program:
    def __init__(self, seconds: float = 60) -> None:
        self._seconds = seconds
        self._index: dict[Hashable, int] = {}
        self._costs: list[float] = []
        self._most: list[float] = []
        self._rows: list[tuple[Mapping[Hashable, float], float, float]] = []

    def variable(self, name: Hashable, most: float = math.inf, cost: float = 0) -> Hashable:
        """A whole number from 0 to `most`."""
        self._index[name] = len(self._costs)
        self._costs.append(cost)
        self._most.append(most)
        return name

    def require(self, terms: Mapping[Hashable, float], least: float = -math.inf, most: float = math.inf) -> None:
        self._rows.append((terms, least, most))

    def minimize(self) -> dict[Hashable, int] | None:
        if not self._costs:
            return {} if all(least <= 0 <= most for _, least, most in self._rows) else None
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import csr_array

        cells = [
            (weight, row, self._index[name])
            for row, (terms, _, _) in enumerate(self._rows)
            for name, weight in terms.items()
        ]
        weights, rows, columns = zip(*cells, strict=True)
        matrix = csr_array((weights, (rows, columns)), shape=(len(self._rows), len(self._costs)))
        result = milp(
            self._costs,
            integrality=[1] * len(self._costs),
            bounds=Bounds(0, self._most),
            constraints=LinearConstraint(matrix, [row[1] for row in self._rows], [row[2] for row in self._rows]),
            options={"time_limit": self._seconds, "mip_rel_gap": 0},
        )
        return None if result.x is None else {name: round(result.x[index]) for name, index in self._index.items()}
