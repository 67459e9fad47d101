"""What queues add to an explanation: caps, mistakes and reclaim."""
