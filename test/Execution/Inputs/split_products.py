"""Products that take turns with their collectives give JAX's results."""

import json
import subprocess

import jax
import jax.numpy as jnp
from jax_cases import Step, device, run_cases, tensor

# With slow links and no latency, splitting pays even at these sizes.
HARDWARE = {"base": "a100", "kernel_latency_seconds": 0, "link_latency_seconds": 0, "link_bytes_per_second": 1e11}
PRICES = ("--hardware", json.dumps(HARDWARE))
UP, DOWN = tensor(device(None, "y"), 128, 256), tensor(device("y"), 256, 128)


def count(step, collective):
    emit = ["shardfit", "compile", f"{step.stem}.mlir", "--matmul-precision", "highest", *PRICES]
    return subprocess.check_output([*emit, "--emit", "mlir", "-o", "-"], text=True).count(f"shardfit_rt.{collective} ")


def plain(x, up, down):
    return jnp.tanh(x @ up) @ down


def all_reduce():
    step = Step(plain, tensor(device(), 2, 1024, 128), UP, DOWN, plain=plain, out_shardings=device())
    step.run(*PRICES)
    assert count(step, "all_reduce") > 1


def sequence_parallel():
    def split_tokens(x, up, down):
        hidden = jnp.tanh(jax.lax.with_sharding_constraint(x, device()) @ up)
        return jax.lax.with_sharding_constraint(hidden, device(None, None, "y")) @ down

    tokens = device(None, "y")
    step = Step(split_tokens, tensor(tokens, 3, 1024, 128), UP, DOWN, plain=plain, out_shardings=tokens)
    step.run(*PRICES)
    assert count(step, "all_gather") > 1
    assert count(step, "reduce_scatter") > 1


run_cases(all_reduce, sequence_parallel)
