"""The queue and the cycle: events in, actions out, with no I/O and no clock."""
