"""Fourier transforms over the last one to three dimensions."""

from __future__ import annotations

import math

from builder import Builder, require
from element_types import C64, F32, ElementType
from values import FINITE, Facts, Shape, Value

from families.elementwise import converted
from families.movement import NOT_SCALAR


def signal(b: Builder, element: ElementType) -> tuple[Value, Shape]:
    """An operand and the lengths to transform."""
    require(C64 in b.types)
    x = b.operand((element,), FINITE, NOT_SCALAR, may_be_empty=False)
    return x, x.shape[-b.random.randint(1, min(x.rank, 3)) :]


def transformed(b: Builder, kind: str, x: Value, lengths: Shape) -> Value:
    gain = 2 if kind.startswith("I") else 2 * math.prod(lengths)
    bound = gain * x.facts.bound
    facts = Facts(bound, gain * x.facts.error + 32 * F32.epsilon * max(bound, 1), has_loose_sign=True)
    shape = (*x.shape[:-1], lengths[-1] // 2 + 1 if kind == "RFFT" else lengths[-1])
    syntax = f" $0, type = {kind}, length = {list(lengths)} : $signature"
    return b.emit("stablehlo.fft", syntax, [x], shape, F32 if kind == "IRFFT" else C64, facts)


def complex_fft(b: Builder) -> Value:
    return transformed(b, b.random.choice(["FFT", "IFFT"]), *signal(b, C64))


def real_fft(b: Builder) -> Value:
    return transformed(b, "RFFT", *signal(b, F32))


def inverse_real_fft(b: Builder) -> Value:
    """Libraries disagree on a spectrum that no real signal has, so this one is a real signal's."""
    x, lengths = signal(b, F32)
    if b.chance(0.5):
        return transformed(b, "IRFFT", transformed(b, "RFFT", x, lengths), lengths)
    # In one dimension any real spectrum will do.
    length = max(2 * x.shape[-1] - b.random.randint(1, 2), 1)
    return transformed(b, "IRFFT", converted(b, x, C64), (length,))
