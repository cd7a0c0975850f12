"""The table and the chart of every command, in docs/performance.md."""

import html
import math
from pathlib import Path

from scoreboard import LEAST_RATIO, Row
from sizes import SMALL, TENFOLD
from timing import show

START, END = "<!-- bench/run all writes from here -->", "<!-- to here -->"
SERIES = {SMALL: ("small", "#f0a04b"), TENFOLD: ("ten times the usual size", "#b3401c")}
# In pixels: where a ratio of 1 lies, the length of a factor of ten, and a row's height.
ORIGIN, DECADE, ROW = 440, 110, 28


def table(rows: list[Row]) -> str:
    lines = [
        "| Command | Peer | Small: peer | firepot | Ratio | Tenfold: peer | firepot | Ratio "
        "| Growth | Memory |",
        "|---|---|" + "--:|" * 8,
    ]
    return "\n".join(lines + [f"| {' | '.join(cells(row))} |" for row in rows])


def cells(row: Row) -> list[str]:
    def marked(what: int | str, text: str) -> str:
        return f"{text} MISSED" if what in row.misses() else text

    found = [row.case, row.peer]
    for size in SERIES:
        found += [show(side[size]) if size in side else "" for side in (row.theirs, row.ours)]
        found.append(marked(size, times(row.ratio(size))))
    memory = f"{row.megabytes:.0f} MB" if TENFOLD in row.ours else ""
    return [*found, marked("growth", times(row.growth())), marked("memory", memory)]


def times(ratio: float | None) -> str:
    """Rounded down, so that a miss never reads as its target."""
    return f"{math.floor(ratio * 10) / 10}x" if ratio else ""


def chart(rows: list[Row]) -> str:
    """Ratios as bars on a logarithmic scale."""
    rows = [row for row in rows if row.theirs]
    height, shapes = ROW * (len(rows) + 2), []

    def place(ratio: float) -> int:
        return round(ORIGIN + DECADE * math.log10(ratio))

    def label(x: int, y: int, words: str, anchor: str = "start", colour: str = "#222") -> None:
        style = f'text-anchor="{anchor}" fill="{colour}"'
        shapes.append(f'<text x="{x}" y="{y}" {style}>{html.escape(words)}</text>')

    for mark in 1, LEAST_RATIO, 10, 100, 1000:
        shapes.append(f'<path d="M{place(mark)} {ROW}V{height - ROW}" stroke="#ccc"/>')
        label(place(mark), ROW - 8, f"{mark}x", "middle")
    for number, row in enumerate(rows, 1):
        label(10, ROW * number + 17, f"{row.case.replace('`', '')}; {row.peer}")
        for lane, (size, (_, colour)) in enumerate(SERIES.items()):
            if ratio := row.ratio(size):
                y, end = ROW * number + 8 + 11 * lane, place(ratio)
                shapes.append(f'<path d="M{ORIGIN} {y}H{end}" stroke="{colour}" stroke-width="9"/>')
                label(max(end, ORIGIN) + 4, y + 4, times(ratio))
    for lane, (name, colour) in enumerate(SERIES.values()):
        label(ORIGIN + 70 * lane, height - 10, f"■ {name}", colour=colour)
    frame = f'viewBox="0 0 840 {height}" font-family="sans-serif" font-size="11"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])


def write(rows: list[Row], docs: Path) -> None:
    (docs / "performance.svg").write_text(chart(rows))
    page = docs / "performance.md"
    before, rest = page.read_text().split(START)
    page.write_text(f"{before}{START}\n\n{table(rows)}\n\n{END}{rest.split(END)[1]}")
