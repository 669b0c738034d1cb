"""A rational tanh, shared by the compiled actor and compiled updates.

It is a minimax fit on [-LIMIT, LIMIT], as exact as float32, and several times faster than the
library's since it needs no exponential.
"""

from typing import Any

LIMIT = 8.0


def clipped_tanh(x: Any) -> Any:
    """tanh of a number, vector or tensor that has been clipped to [-LIMIT, LIMIT]."""
    z = x * x
    numerator = 1.0 + z * (
        1.34437510e-1 + z * (3.57070782e-3 + z * (2.18798723e-5 + z * 1.52094422e-8))
    )
    denominator = 1.0 + z * (
        4.67770788e-1 + z * (2.61610633e-2 + z * (3.40983099e-4 + z * 8.51397939e-7))
    )
    return x * numerator / denominator
