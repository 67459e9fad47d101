"""The built-in policies, one file or folder each."""
