"""Traces and lists of nodes, from CSV text as people and spreadsheets write it."""

from scheduler.analysis.simulation.sheets.nodes import parse_nodes
from scheduler.analysis.simulation.sheets.trace import parse_trace

__all__ = ["MAX_BYTES", "parse_nodes", "parse_trace"]

MAX_BYTES = 64 * 2**20
