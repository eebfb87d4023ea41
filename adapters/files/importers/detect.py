"""Recognizes a file by its content, and hands it to its importer."""

from __future__ import annotations

import re
from pathlib import Path

from adapters.files.documents import parse_documents
from adapters.files.importers import containerlab, dot, hedgehog, infiniband, netbox
from adapters.files.importers.draft import Draft
from adapters.files.text import decode, read_bytes
from ofm.errors import BadInput


def import_file(draft: Draft, path: Path) -> None:
    data = read_bytes(path)
    text = "" if data.startswith(b"PK\x03\x04") else decode(data, path.name)
    if re.search(r'(?m)^[ \t]*(Switch|Ca|Hca)[ \t]+\d+[ \t]+"', text):
        infiniband.import_ibnetdiscover(draft, text, path.name)
    elif re.search(r"(?im)^[ \t]*(strict +)?(di)?graph\b[^{\n]*\s*\{", text):
        dot.import_dot(draft, text, path.name)
    elif text.lstrip()[:1] in ("{", "[") or re.search(r"(?m)^[ \t-]*[\"']?(topology|apiVersion)[\"']?:", text):
        try:
            _import_documents(draft, parse_documents(text, path.name), path.name)
        except (LookupError, TypeError, AttributeError) as error:
            raise BadInput(
                f"{path.name}: not laid out as its tool documents ({type(error).__name__}: {error})."
            ) from None
    else:
        try:
            netbox.import_cable_table(draft, path)
        except BadInput as error:
            known = "ofm imports ibnetdiscover output, NetBox cables, topology.dot, containerlab and Hedgehog wiring."
            raise BadInput(*error.problems, known) from None


def _import_documents(draft: Draft, documents: list[object], source: str) -> None:
    first = documents[0]
    if isinstance(first, dict) and "topology" in first:
        containerlab.import_containerlab(draft, first, source)
    elif isinstance(first, list) or (isinstance(first, dict) and "results" in first):
        netbox.import_cable_list(draft, first if isinstance(first, list) else first["results"], source)
    else:
        hedgehog.import_hedgehog(draft, documents, source)
