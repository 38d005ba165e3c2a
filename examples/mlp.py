#!/usr/bin/env python3
"""One gradient step of a two-layer perceptron, with its batch and its hidden units split."""

import jax
import jax.numpy as jnp

from jax_export import make_mesh, make_parser, shardings_of, tensor, write_stablehlo

BATCH, WIDTH, HIDDEN = 64, 128, 512
LEARNING_RATE = 0.01

Weights = dict[str, jax.Array]


def loss(weights: Weights, inputs: jax.Array, targets: jax.Array) -> jax.Array:
    outputs = jnp.tanh(inputs @ weights["up"]) @ weights["down"]
    return jnp.mean((outputs - targets) ** 2)


def train_step(weights: Weights, inputs: jax.Array, targets: jax.Array) -> tuple[Weights, jax.Array]:
    value, gradients = jax.value_and_grad(loss)(weights, inputs, targets)
    return {name: weights[name] - LEARNING_RATE * gradients[name] for name in weights}, value


def main() -> None:
    options = make_parser(__doc__).parse_args()
    mesh = make_mesh(data=options.data, model=options.model)
    weights = {"up": tensor(mesh, (WIDTH, HIDDEN), None, "model"), "down": tensor(mesh, (HIDDEN, WIDTH), "model")}
    batch = tensor(mesh, (BATCH, WIDTH), "data")
    step = jax.jit(train_step, out_shardings=shardings_of((weights, tensor(mesh, ()))), donate_argnums=0)
    write_stablehlo(step, (weights, batch, batch), options.output)


if __name__ == "__main__":
    main()
