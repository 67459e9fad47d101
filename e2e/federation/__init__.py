"""A hub and two members, and `berth federate` killed at each of its writes."""
