"""The error that reaches a user as one line."""


class BerthError(Exception):
    """A problem that the user can fix. The message names the cause and, if known, the fix."""
