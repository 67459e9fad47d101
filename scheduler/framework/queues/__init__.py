"""What queues mean for a pod: its turn, its cap, and whom it may evict."""
