"""The benchmark's ratios as an SVG bar chart, on a logarithmic scale."""

import math
from html import escape

_LEFT, _DECADE, _ROW, _TOP = 290, 140, 28, 40


def draw(ratios: list[tuple[str, float]]) -> str:
    bottom = _TOP + _ROW * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {bottom + 30}" '
        'font-family="sans-serif" font-size="13" fill="#1f2430">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        '<text x="16" y="24" font-weight="bold">Times better than Seahaven 0.6 (log scale)</text>',
    ]
    for power in range(4):
        x = _LEFT + power * _DECADE
        parts.append(f'<path d="M{x} {_TOP - 4}V{bottom}" stroke="#d5d9e0"/>')
        parts.append(f'<text x="{x}" y="{bottom + 18}" text-anchor="middle">{10**power}x</text>')
    for row, (title, ratio) in enumerate(ratios):
        y, width = _TOP + row * _ROW, max(0, round(math.log10(ratio) * _DECADE))
        parts += [
            f'<text x="{_LEFT - 10}" y="{y + 15}" text-anchor="end">{escape(title)}</text>',
            f'<rect x="{_LEFT}" y="{y}" width="{width}" height="20" fill="#3b6fd4"/>',
            f'<text x="{_LEFT + width + 6}" y="{y + 15}">{ratio:.1f}x</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
