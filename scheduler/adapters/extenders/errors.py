"""How a call to an extender can fail. The text is the cause alone."""


class CallError(Exception):
    """The extender may have acted on the request."""


class NotSentError(CallError):
    """No byte of the request left."""


class DeclinedError(CallError):
    """The reply has an Error."""
