"""Decides whether two results agree, and whether a result keeps the generator's promises."""

from __future__ import annotations

import numpy as np
from element_types import Array
from values import Value


def difference(value: Value, got: Array, want: Array) -> str | None:
    """Exact values must be equal, apart from the sign of zero and the payload of NaN."""
    if (got.shape, got.dtype) != (value.shape, np.dtype(value.element.scalar)):
        return f"has shape {got.shape} and type {got.dtype}"
    got, want = value.element.widen(got), value.element.widen(want)
    agrees = got == want
    if value.element.rounds:
        # Each side may be off by the error, in both parts of a complex number.
        with np.errstate(invalid="ignore"):
            agrees |= (np.isnan(got) & np.isnan(want)) | (np.abs(got - want) <= 3 * value.facts.error)
    if agrees.all():
        return None
    first = tuple(int(i) for i in np.argwhere(~agrees)[0])
    wrong = value.size - np.count_nonzero(agrees)
    return f"differs in {wrong} of {value.size} elements; {list(first)} is {got[first]}, not {want[first]}"


def broken_promise(value: Value, data: Array) -> str | None:
    facts = value.facts
    parts = np.stack([data.real, data.imag]) if value.element.kind == "complex" else data.astype(np.float64)
    finite = parts[np.isfinite(parts)]
    promises = {
        "is not finite": facts.may_be_nonfinite or finite.size == parts.size,
        f"exceeds {facts.bound}": (np.abs(finite) <= float(facts.bound + facts.error)).all(),
        "is not whole": facts.error or (finite == np.round(finite)).all(),
        "has a negative zero or NaN": facts.has_loose_sign or not (np.signbit(parts) & ~(parts < 0)).any(),
    }
    return next((complaint for complaint, holds in promises.items() if not holds), None)
