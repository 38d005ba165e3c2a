"""How a run went wrong."""

from __future__ import annotations


class RunError(Exception):
    def __init__(self, kind: str, detail: str, *, is_in_reference: bool = False) -> None:
        super().__init__(kind, detail)
        # A smaller program counts as the same failure if its kind is equal.
        self.kind = f"on one device: {kind}" if is_in_reference else kind
        self.detail = detail
        self.is_in_reference = is_in_reference
