"""The tests that take any cluster: they use only Helm and kubectl, and the nodes that are there."""
