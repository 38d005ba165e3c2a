#!/usr/bin/env python3
"""LWE key switching of the ciphertexts that a list of indices picks from a pool, exactly, modulo 2^64.

A ciphertext is a row: its mask, then its body. The picked rows are spread over the devices, each of which holds the
whole key. The results go back to the same indices of a second pool. The sizes are far too small to be secure.
"""

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec

from jax_export import make_mesh, make_parser, tensor, write_stablehlo

POOL, PICKS = 40, 21
OLD_MASK, NEW_MASK = 128, 32
DIGITS, DIGIT_BITS = 4, 4


def switch(rows: jax.Array, key: jax.Array) -> jax.Array:
    """Subtracts from each body the key's entries, weighted by the leading digits of the mask."""
    masks, bodies = rows[:, :-1], rows[:, -1:]
    shifts = 64 - DIGIT_BITS * (1 + jnp.arange(DIGITS, dtype=jnp.uint64))
    digits = (masks[:, :, None] >> shifts) & (2**DIGIT_BITS - 1)
    return jnp.pad(bodies, ((0, 0), (NEW_MASK, 0))) - jnp.einsum("rmd,mdn->rn", digits, key)


def switch_picked(pool: jax.Array, picks: jax.Array, key: jax.Array, switched: jax.Array) -> jax.Array:
    rows = jax.lax.with_sharding_constraint(pool[picks], PartitionSpec("x"))
    results = jax.lax.with_sharding_constraint(switch(rows, key), PartitionSpec("x"))
    # Only the indices tell which device stores a result, so each device gets them all.
    return switched.at[picks].set(jax.lax.with_sharding_constraint(results, PartitionSpec()))


def main() -> None:
    options = make_parser(__doc__, x=8).parse_args()
    jax.config.update("jax_enable_x64", True)
    mesh = make_mesh(x=options.x)
    pool = tensor(mesh, (POOL, OLD_MASK + 1), "x", dtype="uint64")
    picks = tensor(mesh, (PICKS,), dtype="int32")
    key = tensor(mesh, (OLD_MASK, DIGITS, NEW_MASK + 1), dtype="uint64")
    switched = tensor(mesh, (POOL, NEW_MASK + 1), "x", dtype="uint64")
    step = jax.jit(switch_picked, out_shardings=switched.sharding, donate_argnums=3)
    with jax.set_mesh(mesh):
        write_stablehlo(step, (pool, picks, key, switched), options.output)


if __name__ == "__main__":
    main()
