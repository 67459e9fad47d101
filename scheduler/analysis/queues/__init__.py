"""What the queues use and wait for."""
