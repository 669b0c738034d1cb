"""The compiled twins of the fixed features, on one block of lanes."""

import math

from agentzoo.data.spaces import Array
from agentzoo.native.cache import inline
from agentzoo.native.simd import Real, Rows, clip, sincos, splat

IDENTITY, POLYNOMIAL, COSINES, RADIAL, CELLS = range(5)


@inline
def _decay(z: Real) -> Real:
    """exp(-z) for z from 0 up: a Taylor series at z / 32, squared five times."""
    x = clip(z, 0.0, 20.0) * (1 / 32)
    y = 1.0 / (1.0 + x * (1.0 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120))))))
    for _ in range(5):
        y = y * y
    return y


@inline
def expand(basis: int, constants: Array, x: Rows, y: Rows) -> None:
    """Fill `y` with the features of `x`."""
    last = constants.shape[1] - 1
    for feature in range(len(constants)):
        if basis == POLYNOMIAL:
            value = splat(1.0)
            for k in range(last + 1):
                if constants[feature, k]:
                    value *= x[int(constants[feature, k]) - 1]
        elif basis == COSINES:
            value = splat(constants[feature, last])
            for i in range(last):
                value += x[i] * constants[feature, i]
            value = sincos(value)[1]
        else:
            value = splat(0.0)
            for i in range(last):
                gap = x[i] - constants[feature, i]
                value += gap * gap
            value = _decay(value * constants[feature, last])
        y[feature] = value


@inline
def cell(constants: Array, x: Rows) -> Real:
    index = splat(0.0)
    for i in range(len(constants)):
        position = math.floor((x[i] - constants[i, 0]) * constants[i, 1])
        index += clip(position, 0.0, constants[i, 2]) * constants[i, 3]
    return index
