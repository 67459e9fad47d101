"""All outbound I/O: the API server and files."""
