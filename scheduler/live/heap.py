"""Gives freed memory back to the system, which glibc does by itself only at the heap's end."""

import asyncio
import ctypes
import sys

TRIM_SECONDS = 5.0


async def keep_trimmed() -> None:
    """Each TLS connection has a buffer of 256 KiB, and leaves a hole when a burst is over."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
    while trim is not None:
        await asyncio.sleep(TRIM_SECONDS)
        trim(ctypes.c_size_t(0))
