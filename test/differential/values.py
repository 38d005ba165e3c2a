"""Tensors, and what is known of their elements without running anything.

Floats hold small whole numbers wherever they can, so that sums and products are exact in any order.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from element_types import Array, ElementType

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Facts:
    """What holds for every element, in any correct run. As a requirement on an operand, the worst that it may be."""

    # On the magnitude of finite elements, or of both parts of complex ones.
    bound: float
    # On the distance from the true result. Zero means exact, and then finite elements are whole numbers.
    error: float = 0
    may_be_nonfinite: bool = False
    # Correct runs may disagree on the sign of a zero or of a NaN.
    has_loose_sign: bool = False

    def within(self, other: Facts) -> bool:
        return self | other == other

    def at_most(self, bound: float) -> Facts:
        return replace(self, bound=min(self.bound, bound))

    def __or__(self, other: Facts) -> Facts:
        """Holds for elements taken from either."""
        return Facts(
            max(self.bound, other.bound),
            max(self.error, other.error),
            self.may_be_nonfinite or other.may_be_nonfinite,
            self.has_loose_sign or other.has_loose_sign,
        )


ANYTHING = Facts(math.inf, math.inf, may_be_nonfinite=True, has_loose_sign=True)
FINITE = replace(ANYTHING, may_be_nonfinite=False)
EXACT = replace(ANYTHING, error=0)
WHOLE = replace(FINITE, error=0)
TOTALLY_ORDERED = replace(EXACT, has_loose_sign=False)
ANY_BITS = Facts(math.inf)
TRUTH = Facts(1)


@dataclass(eq=False)
class Value:
    shape: Shape
    element: ElementType
    facts: Facts
    # Its users rely on `facts` alone. Divisors and unique indices, for instance, promise more.
    is_general: bool = False

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def type(self) -> str:
        return tensor_type(self.shape, self.element)


def tensor_type(shape: Shape, element: ElementType) -> str:
    return f"tensor<{''.join(f'{extent}x' for extent in shape)}{element}>"


def sum_of(term: Facts, count: int, element: ElementType) -> Facts:
    bound = term.bound * count
    error = count * (term.error + element.epsilon * bound) if term.error else 0
    return Facts(bound, error, term.may_be_nonfinite, has_loose_sign=True)


def added(a: Facts, b: Facts, element: ElementType) -> Facts:
    bound = a.bound + b.bound
    error = a.error + b.error + element.epsilon * bound if a.error or b.error else 0
    return Facts(bound, error, a.may_be_nonfinite or b.may_be_nonfinite, has_loose_sign=True)


def multiplied(a: Facts, b: Facts, element: ElementType) -> Facts:
    """Of finite factors."""
    terms = 2 if element.kind == "complex" else 1
    bound = terms * a.bound * b.bound
    error = terms * (a.error * b.bound + b.error * a.bound + a.error * b.error)
    return Facts(bound, error + terms * element.epsilon * bound if error else 0, has_loose_sign=True)


def loosened(facts: Facts) -> Facts:
    return replace(facts, has_loose_sign=True)


def draw(random: np.random.Generator, shape: Shape, element: ElementType, facts: Facts) -> Array:
    """Random elements that satisfy `facts`."""
    bound = int(min(facts.bound, 1 << 64))
    low, high = max(-bound, element.lowest), min(bound, element.highest)
    if element.kind == "bool":
        # Lopsided tensors keep `and` and `or` over many elements from being foregone.
        return np.asarray(random.random(shape) < high * random.choice([0.05, 0.5, 0.5, 0.95]))
    # With one sign only, a zero that leaks from padding wins a maximum or a minimum.
    if high > 1 and random.random() < 0.3:
        low, high = (low, -1) if low < 0 and random.random() < 0.5 else (1, high)
    wide: type = np.uint64 if element.kind == "unsigned" else np.int64
    data = np.asarray(random.integers(low, high, shape, wide, endpoint=True))
    if element.kind == "complex":
        data = np.asarray(data + 1j * random.integers(low, high, shape, endpoint=True))
    if element.kind == "float" and facts.may_be_nonfinite:
        is_chosen = random.random(shape) < random.choice([0.03, 0.2])
        data = np.where(is_chosen, random.choice([math.nan, math.inf, -math.inf], shape), data)
    return data.astype(element.scalar)


def facts_of(data: Array, element: ElementType) -> Facts:
    """Of whole numbers with no negative zero."""
    parts = np.stack([data.real, data.imag]) if element.kind == "complex" else data.astype(np.float64)
    is_finite = np.isfinite(parts)
    return Facts(float(np.abs(parts[is_finite]).max(initial=0)), may_be_nonfinite=not is_finite.all())
