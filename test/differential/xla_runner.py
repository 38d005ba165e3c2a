"""Runs programs on XLA's CPU back end, in this process."""

from __future__ import annotations

import faulthandler
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from element_types import Array
from failure import RunError
from printing import dense, module_text
from program import Op, Program, on_one_device, rewritten

# XLA's algebraic simplifier is no oracle: it merges two dynamic slices wrongly where a start is negative, for instance.
# Nor is its analysis of loops, which drops one that goes from 0 to 1 in steps of 2.
UNSOUND = "algsimp,simplify-while-loops,while-loop-trip-count-annotator"
OPTIMIZED = {"xla_disable_hlo_passes": UNSOUND}
# Each op runs much as it is written, which is also the quickest to compile.
LITERAL = {"xla_disable_hlo_passes": f"{UNSOUND},fusion,constant_folding", "xla_backend_optimization_level": 0}


@cache
def load_jax() -> Any:
    """Late, because it takes a second and the default oracle does without it."""
    import jax
    import jax.extend

    # A crash inside XLA would otherwise end the test without a word.
    faulthandler.enable()
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_enable_x64", True)
    return jax


def verify_annotations(program: Program) -> None:
    """With the verifiers of StableHLO and Shardy."""
    mlir = load_jax().interpreters.mlir
    try:
        with mlir.make_ir_context():
            mlir.ir.Module.parse(module_text(program))
    except mlir.ir.MLIRError as error:
        raise RunError("invalid program", str(error)) from None


def with_plain_products(op: Op) -> list[Op]:
    """XLA's CPU back end divides by zero on empty products, and lacks some that widen their operands."""
    if op.name != "stablehlo.dot_general":
        return [op]
    element = op.results[0].element
    if not all(operand.size for operand in op.operands):
        return [Op("stablehlo.constant", f" {dense(np.zeros((), element.scalar), element)} : $type", (), op.results)]
    if op.operands[0].element == element:
        return [op]
    conversions = [
        Op("stablehlo.convert", " $0 : $signature", (x,), (replace(x, element=element),)) for x in op.operands
    ]
    return [*conversions, replace(op, operands=tuple(conversion.results[0] for conversion in conversions))]


def run_on_xla(program: Program, *, is_optimized: bool = False) -> list[Array]:
    jax = load_jax()
    client = jax.extend.backend.get_backend("cpu")
    overrides = OPTIMIZED if is_optimized else LITERAL
    options = jax.extend.backend.get_compile_options(1, 1, env_options_overrides=overrides)
    text = module_text(rewritten(on_one_device(program), with_plain_products, {}))
    try:
        executable = client.compile_and_load(text, client.devices()[:1], options)
        results = executable.execute([jax.device_put(argument.data) for argument in program.arguments])
        return [np.asarray(result) for result in results]
    except jax.errors.JaxRuntimeError as error:
        raise RunError("XLA failed", str(error), is_in_reference=True) from None
