"""The availability options as an SVG: what each spare ratio loses, and what it nets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ofm.design.availability import Option

WIDTH, PANEL, TOP, BARS = 760, 230, 44, 140


def ratio_label(ratio: float) -> str:
    return f"1:{round(1 / ratio)}" if ratio else "none"


def availability_svg(options: Sequence[Option]) -> str:
    panels = (
        ("GPU-hours lost each year, by spare ratio (OCS failures included)", [o.gpu_hours_lost for o in options]),
        ("Net saving each year; above the line, protection has broken even", [o.net_saving_per_year for o in options]),
    )
    labels = [ratio_label(option.spare_ratio) for option in options]
    body = "".join(
        part for n, (title, values) in enumerate(panels) for part in _panel(n * PANEL, title, labels, values)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {2 * PANEL}" font-family="sans-serif" '
        f'font-size="13" text-anchor="middle"><rect width="100%" height="100%" fill="#fff"/>{body}</svg>\n'
    )


def _panel(top: int, title: str, labels: Sequence[str], values: Sequence[float]) -> Iterator[str]:
    high, low = max(*values, 0), min(*values, 0)
    scale, step = BARS / (high - low or 1), WIDTH / len(values)
    zero = top + TOP + high * scale
    yield f'<text x="{WIDTH / 2}" y="{top + 20}" font-weight="bold">{title}</text>'
    for n, (label, value) in enumerate(zip(labels, values, strict=True)):
        x, height = step * (n + 0.5), abs(value) * scale
        y = zero - height if value > 0 else zero
        yield (
            f'<rect x="{x - 30:.0f}" y="{y:.1f}" width="60" height="{height:.1f}" '
            f'fill="{"#2f6fce" if value > 0 else "#c2410c"}"/>'
        )
        yield (
            f'<text x="{x:.0f}" y="{y - 5:.0f}">{value:,.0f}</text><text x="{x:.0f}" '
            f'y="{top + TOP + BARS + 20}">{label}</text>'
        )
    yield f'<path d="M20 {zero:.1f}H{WIDTH - 20}" stroke="#333"/>'
