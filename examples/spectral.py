#!/usr/bin/env python3
"""A pseudo-spectral solver of the Allen-Cahn equation, u' = D laplace(u) + u - u^3, in a periodic cube of side 2 pi.

The field is split into pencils over two mesh axes. A 3-D FFT transposes them, and never gathers the field.
"""

import jax
import jax.numpy as jnp

from jax_export import make_mesh, make_parser, tensor, write_stablehlo

SIDE, STEPS = 32, 4
DIFFUSION, TIME_STEP = 0.05, 0.1


def squared_wavenumbers() -> jax.Array:
    position = jnp.arange(SIDE, dtype=jnp.float32)
    squares = jnp.minimum(position, SIDE - position) ** 2
    return squares[:, None, None] + squares[:, None] + squares[: SIDE // 2 + 1]


def advance(field: jax.Array) -> jax.Array:
    """One Euler step: the reaction is explicit, and the diffusion implicit."""
    spectrum = jnp.fft.rfftn(field + TIME_STEP * (field - field**3))
    damping = 1 / (1 + TIME_STEP * DIFFUSION * squared_wavenumbers())
    return jnp.fft.irfftn(spectrum * damping, field.shape)


def solve(field: jax.Array) -> jax.Array:
    return jax.lax.fori_loop(0, STEPS, lambda _, state: advance(state), field)


def main() -> None:
    options = make_parser(__doc__, x=2, y=2).parse_args()
    field = tensor(make_mesh(x=options.x, y=options.y), (SIDE, SIDE, SIDE), "x", "y")
    write_stablehlo(jax.jit(solve, out_shardings=field.sharding, donate_argnums=0), (field,), options.output)


if __name__ == "__main__":
    main()
