"""What it means for a program to pass."""

from __future__ import annotations

from dataclasses import dataclass, replace

from comparison import broken_promise, difference
from element_types import Array
from failure import RunError
from program import Program, on_one_device, showing_intermediates
from shardfit_runner import Shardfit
from xla_runner import run_on_xla, verify_annotations


def require_agreement(program: Program, got: list[Array], want: list[Array]) -> None:
    for i, result in enumerate(program.results):
        if complaint := difference(result.value, got[i], want[i]):
            raise RunError("difference", f"result {i}, a {result.value.type}, {complaint}")


def check_generator(program: Program) -> None:
    """The program is valid, its facts hold, and optimizing it does not change its results."""
    verify_annotations(program)
    program = replace(program, results=program.results + showing_intermediates(program).results)
    want = run_on_xla(program)
    for result, data in zip(program.results, want, strict=True):
        if complaint := broken_promise(result.value, data):
            raise RunError("broken promise", f"a {result.value.type} {complaint}")
    require_agreement(program, run_on_xla(program, is_optimized=True), want)


@dataclass(frozen=True)
class Oracle:
    uses_xla: bool
    # None checks the generator instead of the compiler.
    shardfit: Shardfit | None

    def reference(self, program: Program) -> list[Array]:
        if self.uses_xla or not self.shardfit:
            return run_on_xla(program)
        try:
            return self.shardfit.for_reference().run(on_one_device(program))
        except RunError as error:
            raise RunError(error.kind, error.detail, is_in_reference=True) from None

    def failure(self, program: Program) -> RunError | None:
        try:
            if self.shardfit:
                want = self.reference(program)
                require_agreement(program, self.shardfit.run(program), want)
            else:
                check_generator(program)
        except RunError as error:
            return error
        return None
