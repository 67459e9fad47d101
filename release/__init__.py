"""Makes the generated parts of the chart, and the manifests. It is not in the wheel."""
