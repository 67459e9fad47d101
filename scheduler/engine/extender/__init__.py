"""The engine in answer to kube-scheduler, which keeps the queue and asks about each pod."""
