"""The life of a federated Job: waiting, sending, following and taking back."""
