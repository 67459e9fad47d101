"""The Lease that the leader of `berth federate` holds, in its own namespace."""

LEASE = "berth-federation"
