"""The compiled twin of a policy's normaliser and network, on one block of lanes."""

import math
from typing import NamedTuple

from agentzoo.data.spaces import Array
from agentzoo.maths import tanh
from agentzoo.native import bases
from agentzoo.native.bases import cell, expand
from agentzoo.native.cache import allocating, inline
from agentzoo.native.simd import LANES, Real, Rows, clip, lane_array, pointer, rows, splat

_clipped_tanh = inline(tanh.clipped_tanh)

NO_ACTIVATION, TANH, RELU = range(3)


class Network(NamedTuple):
    sizes: Array
    """The number of features, and the width of each layer. For a table: its rows and columns."""
    activation: int
    basis: int
    constants: Array
    """The features' `constants`."""
    affine: Array
    """The normaliser's `affine`."""
    weights: Array
    """The network's weights or table, then the head's."""


@allocating
def workspace(network: Network) -> Array:
    """Room for the inputs and every layer's values, one after another."""
    # Code that calls an array's own `sum` imports SciPy whenever it is loaded.
    values = 1 if network.basis == bases.CELLS else sum(network.sizes)
    return lane_array(network.affine.shape[1] + values)


@allocating
def output_rows(network: Network, action_size: int) -> Array:
    """Room for the outputs and a Gaussian's levels, which stay 0 if they are fixed."""
    return lane_array(network.sizes[-1] + action_size)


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
    # Four sums at a time hide each multiply-add's latency; eight would not fit AVX2's registers.
    for unit in range(0, n_out - 3, 4):
        b, w = biases + unit, first + unit * n_in
        s0, s1 = splat(weights[b]), splat(weights[b + 1])
        s2, s3 = splat(weights[b + 2]), splat(weights[b + 3])
        for i in range(n_in):
            s0 += x[i] * weights[w + i]
            s1 += x[i] * weights[w + n_in + i]
            s2 += x[i] * weights[w + 2 * n_in + i]
            s3 += x[i] * weights[w + 3 * n_in + i]
        y[unit], y[unit + 1], y[unit + 2], y[unit + 3] = s0, s1, s2, s3
    for unit in range(n_out - n_out % 4, n_out):
        total = splat(weights[biases + unit])
        for i in range(n_in):
            total += x[i] * weights[first + unit * n_in + i]
        y[unit] = total


@inline
def _layers(network: Network, weights: Rows, work: Array, out: Array) -> int:
    """Run the layers on the first rows of `work`. Give the number of weights that they have."""
    sizes, x = network.sizes, rows(work)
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
    return first


@inline
def _look_up(network: Network, own: Array, cells: Array, out: Array) -> int:
    n_cells, n_out = network.sizes[0], network.sizes[1]
    for lane in range(LANES):
        known = 0 <= cells[lane] < n_cells  # A NaN is in no cell.
        first = int(cells[lane]) * n_out if known else 0
        for i in range(n_out):
            value = own[first + i, lane] if len(own) else network.weights[first + i]
            out[i, lane] = value if known else math.nan
    return int(n_cells * n_out)


@inline
def forward(network: Network, own: Array, observations: Array, work: Array, out: Array) -> None:
    """Fill `out` from `observations`. `own` holds each lane's weights, or is empty."""
    affine, x = network.affine, rows(work)
    for i in range(affine.shape[1]):
        standard = (rows(observations)[i] - affine[0, i]) * affine[1, i]
        x[i] = clip(standard, -affine[2, i], affine[2, i])
    features = work if network.basis == bases.IDENTITY else work[affine.shape[1] :]
    if network.basis == bases.CELLS:
        rows(features)[0] = cell(network.constants, x)
        used = _look_up(network, own, features[0], out)
    else:
        expand(network.basis, network.constants, x, rows(features))
        if len(own):
            used = _layers(network, rows(own), features, out)
        else:
            used = _layers(network, pointer(network.weights), features, out)
    # What is left is the head's: a Gaussian's free levels.
    for i in range(used, len(network.weights)):
        level = rows(own)[i] if len(own) else splat(network.weights[i])
        rows(out)[network.sizes[-1] + i - used] = level
