"""Pods a second as an SVG of bars. It has its own background, so any page's colours suit it."""

from collections.abc import Iterator, Mapping
from html import escape

from benchmarks.contestants import BERTH, CEILING, UPSTREAM

_SERIES = {
    UPSTREAM: ("kube-scheduler", "#d9730d"),
    BERTH: ("Berth", "#1f6feb"),
    CEILING: ("ceiling: binds blindly", "#9aa4af"),
}
_WIDTH, _LEFT, _RIGHT, _TOP = 640, 90, 56, 60
_BAR, _GAP = 13, 12
_STYLE = (
    "text{font:12px sans-serif;fill:#1f2328}.page{fill:#fff}.strong{font-weight:bold}"
    "@media(prefers-color-scheme:dark){text{fill:#e6edf3}.page{fill:#0d1117}}"
)
_TITLE = "Pods bound a second (more is better)"


def plot(rates: Mapping[str, Mapping[str, float]]) -> str:
    """`rates` is by workload, then contestant."""
    drawn = [name for name in _SERIES if any(name in each for each in rates.values())]
    scale = (_WIDTH - _LEFT - _RIGHT) / max(max(each.values()) for each in rates.values())
    step = _BAR * len(drawn) + _GAP
    height = _TOP + step * len(rates)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" '
        f'viewBox="0 0 {_WIDTH} {height}" role="img">',
        f"<title>{_TITLE}</title><style>{_STYLE}</style>",
        f'<rect class="page" width="{_WIDTH}" height="{height}" rx="6"/>',
        f'<text class="strong" x="{_LEFT}" y="20">{_TITLE}</text>',
        *_legend(drawn),
    ]
    for row, (workload, by_contestant) in enumerate(rates.items()):
        top = _TOP + row * step
        middle = top + _BAR * len(drawn) // 2 + 3
        parts.append(
            f'<text x="{_LEFT - 8}" y="{middle}" text-anchor="end">{escape(workload)}</text>'
        )
        for at, name in enumerate(drawn):
            if rate := by_contestant.get(name):
                parts.append(_bar(name, _LEFT, top + at * _BAR, rate * scale, f"{rate:,.0f}"))
    return "\n".join([*parts, "</svg>\n"])


def _legend(names: list[str]) -> Iterator[str]:
    left = _LEFT
    for name in names:
        label = _SERIES[name][0]
        yield _bar(name, left, 32, _BAR - 1, label)
        left += 40 + 7 * len(label)


def _bar(contestant: str, left: int, top: int, length: float, label: str) -> str:
    size = f'width="{length:.1f}" height="{_BAR - 1}"'
    return (
        f'<rect x="{left}" y="{top}" {size} fill="{_SERIES[contestant][1]}"/>'
        f'<text x="{left + length + 5:.1f}" y="{top + 10}">{label}</text>'
    )
