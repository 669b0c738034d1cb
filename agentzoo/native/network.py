"""The compiled twin of a policy's normaliser and `Dense` network, on one block of lanes."""

import math
from typing import NamedTuple

from agentzoo.data.spaces import Array
from agentzoo.maths import tanh
from agentzoo.native.cache import allocating, inline
from agentzoo.native.simd import Real, Rows, clip, lane_array, pointer, rows, splat

_clipped_tanh = inline(tanh.clipped_tanh)

NO_ACTIVATION, TANH, RELU = range(3)


class Network(NamedTuple):
    sizes: Array
    """The width of the input and of each layer."""
    activation: int
    affine: Array
    """The normaliser's `affine`."""
    weights: Array
    """The policy's `vector()`."""


@allocating
def workspace(network: Network) -> Array:
    """Room for every layer's values, one after another."""
    return lane_array(network.sizes.sum())


@inline
def activate(x: Real, activation: int) -> Real:
    if activation == TANH:
        return _clipped_tanh(clip(x, -tanh.LIMIT, tanh.LIMIT))
    if activation == RELU:
        return clip(x, 0.0, math.inf)
    return x


@inline
def _dense(weights: Rows, first: int, x: Rows, n_in: int, y: Rows, n_out: int) -> None:
    """`y = W x + b`, with W and then b stored from `weights[first]` on."""
    biases = first + n_in * n_out
    # Eight sums at a time hide the latency of each multiply-add.
    for unit in range(0, n_out - 7, 8):
        b, w = biases + unit, first + unit * n_in
        s0, s1 = splat(weights[b]), splat(weights[b + 1])
        s2, s3 = splat(weights[b + 2]), splat(weights[b + 3])
        s4, s5 = splat(weights[b + 4]), splat(weights[b + 5])
        s6, s7 = splat(weights[b + 6]), splat(weights[b + 7])
        for i in range(n_in):
            s0 += x[i] * weights[w + i]
            s1 += x[i] * weights[w + n_in + i]
            s2 += x[i] * weights[w + 2 * n_in + i]
            s3 += x[i] * weights[w + 3 * n_in + i]
            s4 += x[i] * weights[w + 4 * n_in + i]
            s5 += x[i] * weights[w + 5 * n_in + i]
            s6 += x[i] * weights[w + 6 * n_in + i]
            s7 += x[i] * weights[w + 7 * n_in + i]
        y[unit], y[unit + 1], y[unit + 2], y[unit + 3] = s0, s1, s2, s3
        y[unit + 4], y[unit + 5], y[unit + 6], y[unit + 7] = s4, s5, s6, s7
    for unit in range(n_out - n_out % 8, n_out):
        total = splat(weights[biases + unit])
        for i in range(n_in):
            total += x[i] * weights[first + unit * n_in + i]
        y[unit] = total


@inline
def _forward(network: Network, weights: Rows, observations: Array, work: Array, out: Array) -> None:
    sizes, affine, x = network.sizes, network.affine, rows(work)
    for i in range(sizes[0]):
        standard = (rows(observations)[i] - affine[0, i]) * affine[1, i]
        x[i] = clip(standard, -affine[2, i], affine[2, i])
    first = used = 0
    for layer in range(1, len(sizes)):
        n_in, n_out, last = sizes[layer - 1], sizes[layer], layer == len(sizes) - 1
        used += n_in
        y = rows(out) if last else rows(work[used:])
        _dense(weights, first, x, n_in, y, n_out)
        if not last:
            for unit in range(n_out):
                y[unit] = activate(y[unit], network.activation)
        x, first = y, first + (n_in + 1) * n_out
    # What is left is the head's: a Gaussian's log standard deviations.
    for i in range(len(network.weights) - first):
        x[sizes[-1] + i] = splat(weights[first + i])


@inline
def forward(network: Network, own: Array, observations: Array, work: Array, out: Array) -> None:
    """Fill `out` from `observations`. `own` holds each lane's weights, or is empty."""
    if len(own):
        _forward(network, rows(own), observations, work, out)
    else:
        _forward(network, pointer(network.weights), observations, work, out)
