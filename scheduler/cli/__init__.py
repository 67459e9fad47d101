"""The berth command: wiring, flags and output, one file per command."""
