"""Draws the demo. It reads as well without colour, and uses only ASCII."""

import textwrap
from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from scheduler.sandbox.demo.cluster import DemoNode, DemoPod

_COLOURS = {
    "web": "cyan",
    "cache": "magenta",
    "batch": "yellow",
    "checkout": "red",
    "trainer": "green",
}
_CELL = 7  # Columns for one CPU: eight of them and the node's name fit in 80.


class Screen:
    def __init__(self, console: Console) -> None:
        self._console = console

    def heading(self, text: str) -> None:
        self._console.print()
        self._console.print(Text(text, style="bold"))

    def say(self, text: str, style: str = "", *, indent: int = 2) -> None:
        width = max(self._console.width - indent, 1)
        for line in textwrap.wrap(text, width, break_on_hyphens=False) or [""]:
            self._console.print(Text(textwrap.indent(line, " " * indent), style))

    def outcome(self, text: str) -> None:
        self.say(text, "bold green")

    def draw(self, nodes: Sequence[DemoNode], pods: Sequence[DemoPod]) -> None:
        """A row for each node. A pod's width is its CPU request, and a dot is a free CPU."""
        self._console.print()
        in_order = sorted(pods, key=lambda pod: list(_COLOURS).index(pod.app))
        for node in nodes:
            row = Text.assemble((f"  {node.zone}  ", "dim"), f"{node.name}  ")
            here = [pod for pod in in_order if pod.node == node.name]
            for pod in here:
                row.append(f"[{pod.app:^{pod.cpus * _CELL - 2}}]", _COLOURS[pod.app])
            free = node.cpus - sum(pod.cpus for pod in here)
            row.append((".".center(_CELL) * free).rstrip(), "dim")
            self._console.print(row, no_wrap=True, overflow="crop")
        self._console.print()
