"""A Numba type for 16 float32 lanes that move in lockstep.

Code written for plain floats, with `where` in place of branches, runs on these vectors unchanged.
LLVM maps them onto whatever registers the CPU has, so speed does not hang on its loop vectoriser,
and a lane's result never depends on its position or on its neighbours.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_model,
    type_callable,
)

from agentzoo.data.spaces import Array
from agentzoo.native.cache import allocating, inline

LANES = 16

Real: TypeAlias = Any
"""A vector of lanes in compiled CPU code, and a plain float anywhere else."""
Rows: TypeAlias = Any
"""Something that gives and takes a `Real` at each index."""

_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):  # type: ignore[misc]
    """Floats, or the result of comparing them."""


_floats, _mask = _Vector("float_lanes"), _Vector("bool_lanes")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        element = ir.FloatType() if kind == _floats else ir.IntType(1)
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _define(function: Any, result: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Teach Numba `function` on vectors. A plain number among its arguments fills every lane."""

    def accepts(*kinds: Any) -> Any:
        known = all(isinstance(kind, _Vector | types.Number) for kind in kinds)
        return result if known and any(isinstance(kind, _Vector) for kind in kinds) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    # Numba reads the number of arguments from the signature.
    typers = [lambda a: accepts(a), lambda a, b: accepts(a, b), lambda a, b, c: accepts(a, b, c)]
    type_callable(function)(lambda _: typers[arity - 1])
    for numbers in np.ndindex(*[2] * arity):
        if not all(numbers):
            lower_builtin(function, *(types.Number if n else _Vector for n in numbers))(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _library(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
        return builder.call(function, [a])

    return emit


def where(condition: Any, if_true: Real, if_false: Real) -> Real:
    return if_true if condition else if_false


@overload(where, target="generic")  # type: ignore[untyped-decorator]
def _where_on_numbers(condition: Any, if_true: Any, if_false: Any) -> Any:
    return where if isinstance(condition, types.Boolean) else None


for _python, _llvm in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _name in (_python, f"i{_python}"):
        _define(getattr(operator, _name), _floats, 2, _arithmetic(_llvm))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _name), _mask, 2, _comparison(_symbol))
_define(operator.and_, _mask, 2, lambda builder, a, b: builder.and_(a, b))
_define(operator.or_, _mask, 2, lambda builder, a, b: builder.or_(a, b))
_define(operator.neg, _floats, 1, lambda builder, a: builder.fneg(a))
_define(abs, _floats, 1, _library("fabs"))
_define(math.floor, _floats, 1, _library("floor"))
_define(where, _floats, 3, lambda builder, mask, a, b: builder.select(mask, a, b))


@intrinsic  # type: ignore[untyped-decorator]
def rows(_: Any, array: Any) -> Any:
    """View an array from `lane_array`, or some whole rows of one, as `Rows`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.bitcast(data, _FLOATS.as_pointer())

    return types.CPointer(_floats)(array), emit


@intrinsic  # type: ignore[untyped-decorator]
def pointer(_: Any, array: Any) -> Any:
    """View a flat array as `Rows` of plain numbers, without the check for negative indices."""
    return (
        types.CPointer(array.dtype)(array),
        lambda context, builder, _, values: (
            context.make_array(array)(context, builder, values[0]).data
        ),
    )


@intrinsic  # type: ignore[untyped-decorator]
def splat(_: Any, number: Any) -> Any:
    """A vector with `number` in every lane. A vector is passed through."""
    return _floats(number), lambda context, builder, _, values: _as_vector(
        context, builder, values[0], number
    )


@intrinsic  # type: ignore[untyped-decorator]
def any_lane(_: Any, mask: Any) -> Any:
    bits = ir.IntType(LANES)
    return types.boolean(mask), lambda context, builder, _, values: builder.icmp_unsigned(
        "!=", builder.bitcast(values[0], bits), bits(0)
    )


@allocating
def lane_array(count: int) -> Array:
    """`[count, LANES]` zeros, aligned as whole-vector loads demand."""
    memory = np.zeros((count + 1) * LANES, np.float32)
    first = np.int64(-np.int64(memory.ctypes.data) % (4 * LANES) // 4)
    return memory[first : first + count * LANES].reshape(count, LANES)


@inline
def clip(x: Real, low: Real, high: Real) -> Real:
    """NaN stays NaN, so that it is noticed."""
    x = where(x < low, low, x)
    return where(x > high, high, x)


@inline
def wrap(angle: Real) -> Real:
    """The same angle in [-pi, pi]."""
    return angle - 2 * math.pi * math.floor(angle * (0.5 / math.pi) + 0.5)


@inline
def sincos(angle: Real) -> tuple[Real, Real]:
    """Taylor series around the nearest multiple of pi; as exact as float32."""
    half_turns = math.floor(angle * (1 / math.pi) + 0.5)
    sign = 1.0 - 2.0 * (half_turns - 2.0 * math.floor(half_turns * 0.5))
    # Pi in two parts, the first short enough for its product to be exact.
    x = angle - half_turns * 3.140625 - half_turns * (math.pi - 3.140625)
    z = x * x
    sin = 1 / 120 - z * (1 / 5040 - z * (1 / 362880 - z * (1 / 39916800)))
    cos = 1 / 720 - z * (1 / 40320 - z * (1 / 3628800 - z * (1 / 479001600)))
    return sign * x * (1.0 - z * (1 / 6 - z * sin)), sign * (
        1.0 - z * (0.5 - z * (1 / 24 - z * cos))
    )
