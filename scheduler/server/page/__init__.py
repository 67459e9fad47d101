"""`berth ui`: a read-only page on loopback. Its routes are internal."""
