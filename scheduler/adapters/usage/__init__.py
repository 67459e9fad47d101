"""Where measured use comes from: the metrics API, or Prometheus."""
