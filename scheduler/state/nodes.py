"""Nodes as rows, and their attributes as columns."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import numpy as np

from scheduler.model.images import ImagePattern
from scheduler.model.node import Node
from scheduler.state.arrays import Ints, Mask
from scheduler.state.changelog import ChangeLog
from scheduler.state.lazy import Lazy
from scheduler.state.ledger import Ledger

# Reads one attribute of a node; None means that the node lacks it. Equal readers share a column.
Reader = Callable[[Node], Hashable]

_MAX_COLUMNS = 256
_MAX_DERIVED = 128


class Column:
    """One attribute, interned: each row has the code of its value, or 0 for none."""

    def __init__(self, read: Reader, nodes: Sequence[Node | None]) -> None:
        self.read = read
        self.values: list[Any] = [None]
        self.code_of: dict[Hashable, int] = {None: 0}
        self.codes: Ints = np.fromiter(map(self._encode, nodes), np.int64, len(nodes))
        self._sizes: list[int] = np.bincount(self.codes, minlength=1).tolist()  # rows per code
        self.distinct_values = len(self.values) - 1  # that some row has now

    @classmethod
    def blank(cls, read: Reader, rows: int) -> "Column":
        """Of an attribute that no node has yet."""
        column = cls(read, ())
        column.codes, column._sizes = np.zeros(rows, np.int64), [rows]
        return column

    def set(self, row: int, node: Node | None) -> None:
        old, new, sizes = int(self.codes[row]), self._encode(node), self._sizes
        if old != new:
            if new == len(sizes):
                sizes.append(0)
            self.codes[row] = new
            sizes[old] -= 1
            sizes[new] += 1
            self.distinct_values += (new > 0 and sizes[new] == 1) - (old > 0 and sizes[old] == 0)

    def _encode(self, node: Node | None) -> int:
        value = None if node is None else self.read(node)
        code = self.code_of.setdefault(value, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        return code


@dataclass(slots=True)
class Image:
    size: int  # as the first node to report it gave it
    nodes: int = 0


class NodeTable:
    """A name keeps its row for as long as it has a node or pods, in either order of arrival."""

    def __init__(self) -> None:
        self.row_of: dict[str, int] = {}
        self.names: list[str] = []
        self.at: list[Node | None] = []
        self.count = 0
        self.present: Mask = np.zeros(0, np.bool_)
        self.name_hashes = np.zeros(0, np.uint32)
        self.allocatable = Ledger(0)
        self.images: dict[str, Image] = {}
        self.log = ChangeLog()
        self.layout = 0  # counts the changes to which nodes there are, and to their labels
        self._free_rows: list[int] = []
        self._keys_at_layout = 0, frozenset[str]()
        self._columns: Lazy[str | Reader, Column] = Lazy(self._build_column, _MAX_COLUMNS)
        self._derived: Lazy[tuple[Any, ...], Any] = Lazy(lambda k: k[0](*k[1:]), _MAX_DERIVED)

    @property
    def capacity(self) -> int:
        """The length of every column. Rows that are not `present` mean nothing."""
        return len(self.at)

    def column(self, attribute: str | Reader) -> Column:
        """The column of a label key, or of whatever a reader returns."""
        return self._columns[attribute]

    def derived(self, compute: Callable[..., Any], *arguments: Hashable) -> Any:
        """The result of `compute(*arguments)`, remembered until a node changes."""
        return self._derived[(compute, *arguments)]

    def claim_row(self, name: str) -> int:
        row = self.row_of.get(name)
        if row is None:
            if not self._free_rows:
                self._grow()
            row = self.row_of[name] = self._free_rows.pop()
            self.names[row] = name
            self.name_hashes[row] = int.from_bytes(blake2b(name.encode(), digest_size=4).digest())
        return row

    def release_row(self, row: int) -> None:
        del self.row_of[self.names[row]]
        self.names[row] = ""
        self._free_rows.append(row)

    def set(self, row: int, node: Node | None) -> None:
        old = self.at[row]
        self.at[row] = node
        self.present[row] = node is not None
        self.layout += old is None or node is None or old.labels != node.labels
        if old is not None:
            self._count(row, old, -1)
        if node is not None:
            self._count(row, node, +1)
        for attribute, column in list(self._columns.items()):
            column.set(row, node)
            if len(column.values) > 2 * self.capacity:  # mostly values of nodes long gone
                del self._columns[attribute]
        self._derived.clear()
        self.log.record(row)

    def _count(self, row: int, node: Node, sign: int) -> None:
        self.count += sign
        self.allocatable.add(row, node.allocatable.items(), sign)
        for name, size in node.images.items():
            image = self.images.get(name) or self.images.setdefault(name, Image(size))
            image.nodes += sign
            if not image.nodes:
                del self.images[name]

    def _grow(self) -> None:
        old, added = self.capacity, 8 + self.capacity // 32
        self.layout += 1
        self.names += [""] * added
        self.at += [None] * added
        self.present = np.pad(self.present, (0, added))
        self.name_hashes = np.pad(self.name_hashes, (0, added))
        self._free_rows = list(reversed(range(old, self.capacity)))
        self.allocatable.resize(self.capacity)
        self._columns.clear()
        self._derived.clear()
        self.log.invalidate_all()

    def _label_keys(self) -> frozenset[str]:
        if self._keys_at_layout[0] != self.layout:
            labels = [node.labels for node in self.at if node is not None]
            self._keys_at_layout = self.layout, frozenset[str]().union(*labels)
        return self._keys_at_layout[1]

    def _build_column(self, attribute: str | Reader) -> Column:
        if isinstance(attribute, str):
            if attribute not in self._label_keys():  # one pod may name thousands
                return Column.blank(lambda node: node.labels.get(attribute), self.capacity)
            return Column(lambda node: node.labels.get(attribute), self.at)
        if isinstance(attribute, ImagePattern):  # nodes share most of their images
            column = Column(attribute.narrowed_to(self.images), self.at)
            column.read = attribute
            return column
        return Column(attribute, self.at)
