"""What every provider is given."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Annotated, Generic, TypeVar

from pydantic import Field

from adapters.plugins.parameters import Parameters, checked
from ofm.interfaces.publishing import Context
from ofm.interfaces.uses import Plain
from ofm.topology.canonical import Host
from ofm.topology.fold import fold


class ProviderParams(Parameters):
    trim_tiers: Plain[Annotated[int, Field(ge=0, le=16)]] = 0
    max_loss: Plain[Annotated[float, Field(ge=0, le=1)]] = 1 / 3
    """Refuse an answer that has lost more than this share of the hosts now published."""


P = TypeVar("P", bound=ProviderParams)
C = TypeVar("C", bound=Parameters)


class BaseProvider(Generic[P]):
    needs_nodes = False
    """True if it must be told which nodes to look for."""
    authoritative = False
    """True if its answer cannot be partial, as with a file that someone wrote."""

    def __init__(self, params: P, context: Context) -> None:
        self.params, self.context = params, context

    @staticmethod
    def only_reads(params: object) -> bool:
        return True

    def creds(self, model: type[C]) -> C:
        """One credentials file may serve several providers, so keys of the others are passed over."""
        own = {name.replace("_", "") for name in model.model_fields}
        given = {k: v for k, v in self.context.creds.items() if str(k).casefold().replace("_", "") in own}
        return checked(model, given, "provider.creds")


def hosts_from_links(
    links: Iterable[tuple[str, str]], levels: Mapping[str, int], hosts: Iterable[str] = ()
) -> list[Host]:
    neighbors: dict[str, set[str]] = {name: set() for name in (*levels, *hosts)}
    for a, b in links:
        neighbors.setdefault(a, set()).add(b)
        neighbors.setdefault(b, set()).add(a)
    return [Host(name, tiers) for name, tiers in sorted(fold(neighbors, levels).items())]
