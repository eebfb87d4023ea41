"""The optical fabric manager. The names in `__all__` are public; every other module is internal."""

from ofm.errors import BadInput, OfmError, Refused, UpstreamError
from ofm.interfaces.publishing import Engine, Node, Provider, Published
from ofm.topology.canonical import Host, Topology

__version__ = "0.1.0"
__all__ = [
    "BadInput",
    "Engine",
    "Host",
    "Node",
    "OfmError",
    "Provider",
    "Published",
    "Refused",
    "Topology",
    "UpstreamError",
    "__version__",
]
