"""Elementary functions without branches or library calls, so that loops over them vectorise.

Each is within 4 ulp and gives IEEE results for zeros, negatives, overflow, infinities and NaN, except that
sin, cos and tan are NaN past `LARGEST_ANGLE`. Each serves float32 and float64, scalars and vectors.
"""

import functools
import math
import re
from collections.abc import Callable
from typing import NamedTuple

from llvmlite import ir

from fastci._core.emit import Value, type_suffix

LARGEST_ANGLE = 1e12
_PI = (3.141592653589793, 1.2246467991473532e-16, -2.9947698097183397e-33)  # Each part is the rest, rounded.


class _Format(NamedTuple):
    fraction_bits: int
    bias: int
    ln2: tuple[float, float]  # The first part is short enough to multiply by any exponent exactly.
    log10_of_2: tuple[float, float]


_FORMATS = {
    32: _Format(23, 127, (0.693359375, -2.1219444005469057e-4), (0.30078125, 2.4874566398119521e-4)),
    64: _Format(
        52, 1023, (0.6931471803691238, 1.9082149292705877e-10), (0.30102999566361177, 3.694239077158931e-13)
    ),
}

# name: (the k-th Taylor coefficient, the interval, the terms kept for float32 and for float64)
_SERIES: dict[str, tuple[Callable[[int], float], tuple[float, float], tuple[int, int]]] = {
    "exp": (lambda k: 1 / math.factorial(k + 2), (-0.3466, 0.3466), (5, 11)),  # (e^r - 1 - r) / r^2
    "log": (lambda k: 2 / (2 * k + 3), (0, 0.02944), (3, 7)),  # (2 atanh(s) - 2 s) / s^3, in s^2
    "sin": (lambda k: (-1) ** (k + 1) / math.factorial(2 * k + 3), (0, 2.47), (5, 8)),  # (sin r - r) / r^3
    "cos": (lambda k: (-1) ** (k + 1) / math.factorial(2 * k + 2), (0, 0.62), (4, 7)),  # (cos r - 1) / r^2
    "sinh": (lambda k: 1 / math.factorial(2 * k + 3), (0, 1), (4, 7)),  # (sinh x - x) / x^3
    "atan": (lambda k: (-1) ** (k + 1) / (2 * k + 3), (0, 0.1716), (5, 11)),  # (atan x - x) / x^3
}


@functools.cache
def _coefficients(name: str, width: int) -> list[float]:
    """Shorten a Taylor series by trading its highest powers for Chebyshev polynomials."""
    coefficient, (low, high), terms = _SERIES[name]
    series = [coefficient(k) for k in range(24)]
    shift, scale = -(low + high) / (high - low), 2 / (high - low)
    ripples = [[1.0], [shift, scale]]  # Those of the interval, by their recurrence.
    while len(ripples) < len(series):
        before, last = ripples[-2:]
        ripples.append(
            [2 * (shift * a + scale * b) - c for a, b, c in zip([*last, 0], [0, *last], [*before, 0, 0])]
        )
    while len(series) > terms[width == 64]:
        ripple = ripples[len(series) - 1]
        series = [c - series[-1] * r / ripple[-1] for c, r in zip(series[:-1], ripple)]
    return series


def _series(name: str, x: Value) -> Value:
    *rest, highest = _coefficients(name, x.width)
    return functools.reduce(lambda total, c: total * x + c, reversed(rest), x.like(highest))


def _clamp(x: Value, low: float, high: float) -> Value:
    return x.like(high).minimum(x.like(low).maximum(x))  # In this order NaN passes through.


def _round(x: Value) -> tuple[Value, Value]:
    """Return the nearest whole number, and an integer whose low bits equal it."""
    shift = 1.5 * 2.0 ** _FORMATS[x.width].fraction_bits
    shifted = x + shift
    return shifted - shift, shifted.to_bits()


def _power_of_two(exponent: Value) -> Value:
    form = _FORMATS[exponent.width]
    return ((exponent + form.bias) << form.fraction_bits).from_bits()


def _flip_sign(x: Value, by: Value) -> Value:
    """Negate x where the top bit of the integer `by` is set."""
    return (x.to_bits() ^ (by & (1 << (x.width - 1)))).from_bits()


def _split_exp(x: Value) -> tuple[Value, Value, Value]:
    """Return n, its bits, and p such that e^x = 2^n (1 + p)."""
    high, low = _FORMATS[x.width].ln2
    n, bits = _round(x * math.log2(math.e))
    r = (x - n * high) - n * low
    return n, bits, r + r * r * _series("exp", r)


def _scale(x: Value, exponent: Value) -> Value:
    """Return x 2^exponent in two steps, which reaches subnormal numbers and infinity."""
    half = exponent >> 1  # The bits above the exponent's own are shifted out later.
    return x * _power_of_two(half) * _power_of_two(exponent - half)


def _exponent_limit(x: Value) -> int:
    form = _FORMATS[x.width]
    return form.bias + form.fraction_bits + 2


def _exp(x: Value, halvings: int = 0) -> Value:
    limit = _exponent_limit(x) * math.log(2)
    _, bits, p = _split_exp(_clamp(x, -limit, limit))
    return _scale(1 + p, bits - halvings)


def _exp_clamped(x: Value) -> Value:
    limit = (_FORMATS[x.width].bias - 2) * math.log(2)
    _, bits, p = _split_exp(_clamp(x, -limit, limit))
    scale = _power_of_two(bits)
    return scale + scale * p


def _exp2(x: Value) -> Value:
    x = _clamp(x, -_exponent_limit(x), _exponent_limit(x))
    n, bits = _round(x)
    r = (x - n) * math.log(2)
    return _scale(1 + (r + r * r * _series("exp", r)), bits)


def _expm1(x: Value) -> Value:
    n, bits, p = _split_exp(_clamp(x, -50, (_FORMATS[x.width].bias + 1.25) * math.log(2)))
    half = _power_of_two(bits - 1)
    return x.equals(0).select(x, n.equals(0).select(p, 2 * (half * p + (half - 0.5))))


def _split_log(x: Value, subnormals: bool = True) -> tuple[Value, Value]:
    """Return e and ln m such that a positive x = 2^e m, with m between the square roots of 1/2 and 2."""
    form = _FORMATS[x.width]
    whole = 2.0**form.fraction_bits
    offset = x.like(whole + form.bias)
    if subnormals:
        tiny = x < 2.0 ** (1 - form.bias)
        x, offset = tiny.select(x * whole, x), tiny.select(offset + form.fraction_bits, offset)
    root = x.like(math.sqrt(0.5)).to_bits()
    bits = x.to_bits() + (x.like(1).to_bits() - root)
    e = ((bits >> form.fraction_bits) | x.like(whole).to_bits()).from_bits() - offset
    f = ((bits & (2**form.fraction_bits - 1)) + root).from_bits() - 1
    s = f / (2 + f)
    return e, f - s * (f - s * s * _series("log", s * s))


def _log_edges(x: Value, result: Value) -> Value:
    outside = x.equals(0).select(x.like(-math.inf), math.nan)
    return (x > 0).select((x < math.inf).select(result, x), outside)


def _log_normal(x: Value, subnormals: bool = False) -> Value:
    (e, rest), (high, low) = _split_log(x, subnormals), _FORMATS[x.width].ln2
    return e * high + (rest + e * low)


def _log(x: Value) -> Value:
    return _log_edges(x, _log_normal(x, subnormals=True))


def _log2(x: Value) -> Value:
    e, rest = _split_log(x)
    return _log_edges(x, e + rest * math.log2(math.e))


def _log10(x: Value) -> Value:
    (e, rest), (high, low) = _split_log(x), _FORMATS[x.width].log10_of_2
    return _log_edges(x, e * high + (rest * math.log10(math.e) + e * low))


def _log1p(x: Value) -> Value:
    u = 1 + x
    return x.equals(0).select(x, _log_edges(u, _log_normal(u) + (x - (u - 1)) / u))


def _less_pi(x: Value, turns: Value) -> Value:
    """Return x - turns pi, or NaN for too large an x. Only true FMAs are accurate near the zeros."""
    r = (abs(x) <= LARGEST_ANGLE).select(x, math.nan)
    for part in _PI:
        r = turns.intrinsic("fma", -part, r)
    return r


def _small_sine(r: Value) -> Value:
    return r + r * (r * r) * _series("sin", r * r)


def _bounded_sine(r: Value) -> Value:
    return _clamp(_small_sine(r), -1, 1)  # One ulp past 1 would turn a caller's sqrt(1 - s * s) into NaN.


def _in_float64(function: Callable[[Value], Value]) -> Callable[[Value], Value]:
    return lambda x: function(x) if x.width == 64 else function(x.resized(ir.DoubleType())).resized(x.element)


@_in_float64
def _sin(x: Value) -> Value:
    n, bits = _round(abs(x) * (1 / math.pi))
    return _flip_sign(_bounded_sine(_less_pi(abs(x), n)), (bits << 63) ^ x.to_bits())


@_in_float64
def _cos(x: Value) -> Value:
    n, bits = _round(x * (1 / math.pi) + 0.5)
    return _flip_sign(_bounded_sine(_less_pi(x, n - 0.5)), bits << 63)


@_in_float64
def _tan(x: Value) -> Value:
    n, bits = _round(abs(x) * (2 / math.pi))
    r = _less_pi(abs(x), n * 0.5)
    sine, cosine, odd = _small_sine(r), 1 + r * r * _series("cos", r * r), (bits & 1).equals(1)
    return _flip_sign(odd.select(-cosine, sine) / odd.select(sine, cosine), x.to_bits())


def _atan(x: Value) -> Value:
    a = abs(x)
    large, middle = a > 1 + math.sqrt(2), a > math.sqrt(2) - 1
    r = large.select(-1, middle.select(a - 1, a)) / large.select(a, middle.select(a + 1, 1))
    turns = large.select(0.5, middle.select(x.like(0.25), 0))
    angle = turns * _PI[0] + (r + (r * (r * r) * _series("atan", r * r) + turns * _PI[1]))
    return _flip_sign(angle, x.to_bits())


def _asin(x: Value) -> Value:
    return _atan(x / ((1 - x) * (1 + x)).intrinsic("sqrt"))


def _acos(x: Value) -> Value:
    return 2 * _atan(((1 - x) / (1 + x)).intrinsic("sqrt"))


def _sinh(x: Value) -> Value:
    half = _exp(abs(x), halvings=1)
    large = _flip_sign(half - 0.25 / half, x.to_bits())
    return (abs(x) < 1).select(x + x * (x * x) * _series("sinh", x * x), large)


def _cosh(x: Value) -> Value:
    half = _exp(abs(x), halvings=1)
    return half + 0.25 / half


def _tanh(x: Value) -> Value:
    _, bits, p = _split_exp(x.like(40).minimum(2 * abs(x)))
    scale = _power_of_two(bits)
    less_one = scale * p + (scale - 1)
    return _flip_sign(less_one / (less_one + 2), x.to_bits())


STANDARD: dict[str, Callable[[Value], Value]] = {
    "exp": _exp, "exp2": _exp2, "expm1": _expm1, "log": _log, "log2": _log2, "log10": _log10, "log1p": _log1p,
    "sin": _sin, "cos": _cos, "tan": _tan, "asin": _asin, "acos": _acos, "atan": _atan,
    "sinh": _sinh, "cosh": _cosh, "tanh": _tanh,
}  # fmt: skip
_ALL = {**STANDARD, "exp_clamped": _exp_clamped, "log_normal": _log_normal}
_LIBRARY_NAME = re.compile(rf"(?:llvm\.)?({'|'.join(STANDARD)})(?:f|\.f32|\.f64)?")


def definition(module: ir.Module, name: str, kind: ir.Type) -> ir.Function:
    """Return the function `name` for the type `kind`, defining it in `module` first if need be."""
    symbol = f"fastci.{name}.{type_suffix(kind)}"
    if symbol not in module.globals:
        function = ir.Function(module, ir.FunctionType(kind, [kind]), symbol)
        function.linkage = "internal"
        function.attributes.add("alwaysinline")
        builder = ir.IRBuilder(function.append_basic_block())
        builder.ret(_ALL[name](Value(builder, function.args[0])).raw)
    return module.globals[symbol]


def replace_library_calls(module: ir.Module) -> None:
    """Send a module's calls of libm's elementary functions to the ones here.

    Working on the lowered code catches every spelling: `math` and NumPy, aliases, scalars and arrays.
    """
    for function in list(module.functions):
        for instruction in (i for block in function.blocks for i in block.instructions):
            callee = instruction.callee if isinstance(instruction, ir.CallInstr) else None
            if isinstance(callee, ir.Function) and (match := _LIBRARY_NAME.fullmatch(callee.name)):
                instruction.replace_callee(definition(module, match[1], instruction.type))
