"""Requests and limits from measured use."""
