"""Calls to extenders, in kube-scheduler's protocol."""
