"""The analysis as one HTML file that loads nothing from anywhere."""

from __future__ import annotations

import base64
import struct
import zlib
from collections.abc import Sequence
from html import escape

import numpy as np

from ofm.names import compress
from ofm.tomography.analysis import Analysis
from ofm.tomography.matrix import Array

SECTIONS = {
    "observed": "What was observed",
    "supports": "What that supports",
    "cannot_prove": "What it cannot prove",
    "would_settle": "What would settle it",
    "data_problems": "Problems in the data",
}
LABELED_UP_TO = 64
_RAMP = ((40, 10, 70), (50, 100, 160), (60, 175, 140), (245, 235, 120))
_STYLE = """body{font:16px/1.5 system-ui,sans-serif;max-width:56rem;margin:2rem auto;padding:0 1rem}
:root{color-scheme:light dark}h2{font-size:1.1rem;margin-top:2rem}svg{width:100%;max-width:46rem}text{fill:currentColor}
image{image-rendering:pixelated}.ramp{display:inline-block;width:10rem;height:.8rem;margin:0 .5rem}"""


def html_report(analysis: Analysis, hosts: Sequence[str], source: str) -> str:
    report = analysis.report
    groups = [f"{','.join(compress(group))} ({len(group)} hosts)" for group in report["groups"]]
    stability = [f"{factor}: {verdict}" for factor, verdict in report["group_stability"].items()]
    lists = {
        **{title: report[key] for key, title in SECTIONS.items()},
        "Groups that behave alike": groups,
        "Their stability": stability,
    }
    body = [
        f"<h2>{title}</h2><ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"
        for title, lines in lists.items()
        if lines
    ]
    body.insert(2, _heat_map(analysis, hosts))
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>Probe report: {escape(source)}</title><style>{_STYLE}</style>"
        f"<h1>{escape(source)}: {report['verdict']}</h1>{''.join(body)}</html>\n"
    )


def _heat_map(analysis: Analysis, hosts: Sequence[str]) -> str:
    if analysis.matrix is None:
        return ""
    order, n = np.argsort(analysis.labels, kind="stable"), len(hosts)
    gbps = analysis.matrix.gbps[order][:, order]
    top, cell, edge = float(np.nanmax(gbps)), 600 / n, 110 if n <= LABELED_UP_TO else 0
    marks = [f'<image x="{edge}" y="{edge}" width="600" height="600" href="data:image/png;base64,{_png(gbps / top)}"/>']
    for at, host in enumerate(order if edge else ()):
        middle, name = edge + (at + 0.7) * cell, escape(hosts[host][-16:])
        marks.append(f'<text x="{edge - 4}" y="{middle:.1f}" text-anchor="end">{name}</text>')
        marks.append(f'<text transform="translate({middle:.1f} {edge - 4}) rotate(-90)">{name}</text>')
    for boundary in np.flatnonzero(np.diff(analysis.labels[order])) + 1:
        line = f"{edge + boundary * cell:.1f}"
        marks.append(f'<path d="M{line} {edge}v600M{edge} {line}h600" stroke="#fff" stroke-width="1.5"/>')
    ramp = ",".join(f"rgb{color}" for color in _RAMP)
    which = escape(
        ", ".join(f"{k} {v}" for k, v in (("rail", analysis.matrix.rail), ("size", analysis.matrix.size)) if v)
    )
    return (
        f"<h2>Bandwidth, ordered by group {which}</h2><p>Rows send, and columns receive. Gray was not measured.<br>"
        f'0<span class="ramp" style="background:linear-gradient(to right,{ramp})"></span>{top:.4g} Gb/s</p>'
        f'<svg viewBox="0 0 {edge + 600} {edge + 600}" font-size="{min(12, cell):.0f}" role="img" '
        f'aria-label="Heat map">{"".join(marks)}</svg>'
    )


def _png(shares: Array) -> str:
    stops = np.linspace(0, 1, len(_RAMP))
    pixels = np.stack(
        [np.interp(np.nan_to_num(shares), stops, channel) for channel in zip(*_RAMP, strict=True)], axis=2
    )
    pixels[np.isnan(shares)] = 170
    rows = b"".join(b"\0" + row.tobytes() for row in pixels.astype(np.uint8))
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", len(shares), len(shares), 8, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(rows),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(framed)).decode()
