"""The answer for a member of a gang, and for a pod that meets set-aside room."""
