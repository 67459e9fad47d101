"""A pod may name thousands of labels that no node has."""

from msgspec.structs import replace

from scheduler.state.nodes import NodeTable
from tests.builders import node
from tests.support.watches import parse


class CountedLabels(dict):
    reads = 0

    def get(self, key):
        self.reads += 1
        return super().get(key)


def test_no_node_is_asked_for_a_label_until_one_has_it():
    table, plain, labels = NodeTable(), parse(node("n1")), CountedLabels()
    row = table.claim_row("n1")
    table.set(row, replace(plain, labels=labels))
    assert not table.column("early").codes.any()
    assert labels.reads == 0

    table.set(row, replace(plain, labels={"early": "a", "late": "b"}))
    early, late = table.column("early"), table.column("late")
    assert (early.values[early.codes[row]], early.distinct_values) == ("a", 1)
    assert late.values[late.codes[row]] == "b"
