"""The fabric as SVG. The console and `ofm draw` show the same picture."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from html import escape
from importlib.resources import files

from adapters.reports.fabric_boxes import GLYPHS, Box, tiers_of
from ofm.model.intent import Intent
from ofm.model.plant import Plant, Wire

ROW, TOP, HEIGHT, NARROWEST, WIDEST, MARGIN, CHARACTER = 128, 34, 46, 62, 104, 10, 6.1
TITLES = {"core": "Cores", "spine": "Spines", "leaf": "Leaves", "host": "Hosts"}
MAX_LISTED = 512


def stylesheet() -> str:
    return files("adapters.reports").joinpath("picture.css").read_text()


def draw(
    plant: Plant,
    intent: Intent,
    width: int = 1200,
    seen: Mapping[str, str] | None = None,
    wires: Mapping[Wire, str] | None = None,
    moving: Collection[Wire] = (),
    standalone: bool = True,
) -> str:
    """`seen` and `wires` have the state of each device and wire that is not up."""
    idle_columns = 2 if width >= 900 else 1
    aside = idle_columns * 92 + 2 * MARGIN if plant.spares else 0
    span = width - aside - 2 * MARGIN
    tiers = tiers_of(plant, intent, seen or {}, max(2, span // NARROWEST), idle_columns)
    places: list[tuple[Box, float, float, float]] = []
    labels = []
    for row, (kind, boxes) in enumerate(tiers.items()):
        y = TOP + row * ROW
        labels.append(f'<text class="tier" x="{MARGIN}" y="{y - 12}">{TITLES[kind]}</text>')
        for idle, left, room in ((False, MARGIN, span), (True, width - aside + MARGIN, aside - 2 * MARGIN)):
            part = [box for box in boxes if box.idle == idle]
            places += [
                (box, left + room * (n + 0.5) / len(part), y, min(WIDEST, room / len(part) - 5))
                for n, box in enumerate(part)
            ]
    legend, height = _legend(width, TOP + (len(tiers) - 1) * ROW + HEIGHT + 34)
    if aside:
        labels.append(
            f'<rect class="aside" x="{width - aside + 4}" y="4" width="{aside - 8}" '
            f'height="{TOP + (len(tiers) - 1) * ROW + HEIGHT + 8}" rx="8"/>'
        )
        labels.append(f'<text class="tier" x="{width - aside + MARGIN + 4}" y="{TOP - 12}">Standing by</text>')
    style = f'<style>{stylesheet()}</style><rect class="paper" width="100%" height="100%"/>' if standalone else ""
    body = (*_edges(intent, places, wires or {}, moving), *labels, *(_box(*place) for place in places), legend)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" class="fabric" viewBox="0 0 {width} {height}" role="group" '
        f'aria-label="The fabric">{style}{"".join(body)}</svg>\n'
    )


def _edges(
    intent: Intent,
    places: list[tuple[Box, float, float, float]],
    wires: Mapping[Wire, str],
    moving: Collection[Wire],
) -> Iterator[str]:
    place_of = {device: index for index, (box, *_) in enumerate(places) for device in box.devices}
    counts: Counter[tuple[int, int, str]] = Counter()
    for wire in intent.wires():
        a, b = sorted((place_of[wire.a.device], place_of[wire.b.device]))
        counts[a, b, wires.get(wire, "moving" if wire in moving else "lit")] += 1
    for (a, b, state), count in sorted(counts.items(), key=lambda entry: entry[0][2] != "lit"):
        (_, x1, y1, _), (_, x2, y2, _) = places[a], places[b]
        arc = f"M{x1:.0f} {y1}Q{(x1 + x2) / 2:.0f} {y1 - min(120, 24 + abs(x2 - x1) / 4):.0f} {x2:.0f} {y2}"
        line = arc if y1 == y2 else f"M{x1:.0f} {y1 + HEIGHT}L{x2:.0f} {y2}"
        yield f'<path class="link {state}" d="{line}"><title>{count} links, {state}</title></path>' if a != b else ""


def _box(box: Box, x: float, y: float, width: float) -> str:
    fits = max(4, int((width - 2) / CHARACTER))

    def clipped(text: str) -> str:
        return escape(text if len(text) <= fits else f"…{text[1 - fits :]}")

    several, glyph = len(box.devices) > 1, GLYPHS.get(box.state, "")
    if several:
        second = f"+{len(box.devices) - 1} {glyph}{box.states[box.state] if glyph else ''}"
    else:
        second = f"{glyph} {box.role or box.state}" if glyph else ""
    lines = [box.devices[0], *filter(None, (second.strip(), f"[{','.join(box.tenants)}]" if box.tenants else ""))]
    top = y + HEIGHT / 2 + 4 - 6.5 * (len(lines) - 1)
    texts = "".join(
        f'<text class="{"detail" if n else "name"}" x="{x:.0f}" y="{top + 13 * n:.0f}">{clipped(line)}</text>'
        for n, line in enumerate(lines)
    )
    shape = f'x="{x - width / 2:.0f}" width="{width:.0f}" height="{HEIGHT}" rx="7"'
    label, behind = escape(box.description), f'<rect {shape} y="{y + 4}"/>' if several else ""
    return (
        f'<g class="box {box.state}{" tenant" * bool(box.tenants)}" tabindex="0" role="button" aria-label="{label}" '
        f'data-devices="{escape(json.dumps(box.devices[:MAX_LISTED]))}"><title>{label}</title>'
        f'{behind}<rect {shape} y="{y}"/>{texts}</g>'
    )


def _legend(width: int, y: int) -> tuple[str, int]:
    x, parts = MARGIN, []
    for entry in (*(f"{glyph} {state}" for state, glyph in GLYPHS.items()), "┄ link down", "[tenant]"):
        if x + 7 * len(entry) > width:
            x, y = MARGIN, y + 18
        parts.append(f'<text class="legend" x="{x}" y="{y}">{entry}</text>')
        x += 7 * len(entry) + 14
    return "".join(parts), y + 12
