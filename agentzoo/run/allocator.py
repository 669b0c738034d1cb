"""Stops glibc from handing each batch's memory back to the system."""

import ctypes
import functools
import platform

_M_MXFAST, _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = 1, -1, -3
_LARGEST_KEPT_BLOCK, _MOST_KEPT = 32 << 20, 128 << 20


@functools.cache
def keep_freed_memory() -> None:
    """Getting it back costs a page fault for each 4 KiB, which was a third of a large update."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK)
        libc.mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
        # Each free of a tensor would otherwise stop to merge the lists of small blocks.
        libc.mallopt(_M_MXFAST, 0)
