"""CEL with Kubernetes' libraries, over any variables."""

from scheduler.model.cel.program import CelError, Program

__all__ = ["CelError", "Program"]
