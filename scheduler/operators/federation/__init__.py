"""`berth federate`."""
