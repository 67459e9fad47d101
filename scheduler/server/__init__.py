"""What Berth serves over HTTP: the extender, probes and metrics."""
