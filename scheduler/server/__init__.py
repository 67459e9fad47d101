"""What Berth serves over HTTP: the extender and its probes."""
