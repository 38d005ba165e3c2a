#!/usr/bin/env python3
"""A small Llama-style training step: RMSNorm, causal attention, SwiGLU and Adam.

The data axis splits the batch and the stored weights. The model axis splits heads, hidden units and the vocabulary.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh

from jax_export import make_mesh, make_parser, shardings_of, tensor, write_stablehlo

LAYERS, WIDTH, HEADS, HIDDEN, VOCABULARY = 2, 128, 8, 384, 512
HEAD_WIDTH = WIDTH // HEADS
BATCH, TOKENS = 16, 32
LEARNING_RATE, MEAN_DECAY, SQUARE_DECAY = 0.01, 0.9, 0.95

Tree = dict[str, Any]


def rms_norm(x: jax.Array, gain: jax.Array) -> jax.Array:
    return x * jax.lax.rsqrt(jnp.mean(x * x, axis=-1, keepdims=True) + 1e-6) * gain


def attention(layer: Tree, x: jax.Array) -> jax.Array:
    queries = jnp.einsum("btd,dhk->bthk", x, layer["query"])
    keys = jnp.einsum("btd,dhk->bthk", x, layer["key"])
    values = jnp.einsum("btd,dhk->bthk", x, layer["value"])
    scores = jnp.einsum("bthk,bshk->bhts", queries, keys) * HEAD_WIDTH**-0.5
    shares = jax.nn.softmax(jnp.where(jnp.tri(TOKENS, dtype=bool), scores, -1e9))
    mixed = jnp.einsum("bhts,bshk->bthk", shares, values)
    return jnp.einsum("bthk,hkd->btd", mixed, layer["output"])


def swiglu(layer: Tree, x: jax.Array) -> jax.Array:
    return (jax.nn.silu(x @ layer["gate"]) * (x @ layer["up"])) @ layer["down"]


def loss(weights: Tree, tokens: jax.Array, labels: jax.Array, activations: Any) -> jax.Array:
    x = weights["embedding"][tokens]
    for layer in weights["layers"]:
        x = jax.lax.with_sharding_constraint(x, activations)
        x += attention(layer, rms_norm(x, layer["attention_norm"]))
        x += swiglu(layer, rms_norm(x, layer["swiglu_norm"]))
    log_likelihoods = jax.nn.log_softmax(rms_norm(x, weights["final_norm"]) @ weights["head"])
    return -jnp.mean(jnp.take_along_axis(log_likelihoods, labels[..., None], axis=-1))


def adam(weights: Tree, moments: Tree, gradients: Tree) -> tuple[Tree, Tree]:
    mean = jax.tree.map(lambda m, g: MEAN_DECAY * m + (1 - MEAN_DECAY) * g, moments["mean"], gradients)
    square = jax.tree.map(lambda s, g: SQUARE_DECAY * s + (1 - SQUARE_DECAY) * g * g, moments["square"], gradients)
    weights = jax.tree.map(lambda w, m, s: w - LEARNING_RATE * m / (jnp.sqrt(s) + 1e-8), weights, mean, square)
    return weights, {"mean": mean, "square": square}


def norm(tree: Any) -> jax.Array:
    return jnp.sqrt(sum(jnp.sum(leaf * leaf) for leaf in jax.tree.leaves(tree)))


def describe_weights(mesh: Mesh, on_host: bool) -> Tree:
    weight = partial(tensor, mesh, on_host=on_host)
    layer = {
        **dict.fromkeys(("query", "key", "value"), weight((WIDTH, HEADS, HEAD_WIDTH), "data", "model")),
        "output": weight((HEADS, HEAD_WIDTH, WIDTH), "model", None, "data"),
        **dict.fromkeys(("gate", "up"), weight((WIDTH, HIDDEN), "data", "model")),
        "down": weight((HIDDEN, WIDTH), "model", "data"),
        **dict.fromkeys(("attention_norm", "swiglu_norm"), weight((WIDTH,))),
    }
    return {
        "embedding": weight((VOCABULARY, WIDTH), "model", "data"),
        "layers": [layer] * LAYERS,
        "final_norm": weight((WIDTH,)),
        "head": weight((WIDTH, VOCABULARY), "data", "model"),
    }


def make_step(mesh: Mesh, host_optimizer: bool) -> tuple[Any, tuple[Any, ...]]:
    """The jitted step, and descriptions of its arguments."""
    weights = describe_weights(mesh, on_host=False)
    moments = dict.fromkeys(("mean", "square"), describe_weights(mesh, on_host=host_optimizer))
    batch = tensor(mesh, (BATCH, TOKENS), "data", dtype="int32")

    def train_step(weights: Tree, moments: Tree, tokens: jax.Array, labels: jax.Array) -> tuple[Tree, Tree, Tree]:
        value, gradients = jax.value_and_grad(loss)(weights, tokens, labels, batch.sharding)
        if host_optimizer:
            moments = jax.device_put(moments, jax.memory.Space.Device)
        # One step barely moves the state, so it is the norms that would show a wrong gradient.
        metrics = {"loss": value, "gradient_norms": {name: norm(part) for name, part in gradients.items()}}
        return *adam(weights, moments, gradients), metrics

    results = shardings_of((weights, moments, tensor(mesh, ())))
    return jax.jit(train_step, out_shardings=results, donate_argnums=(0, 1)), (weights, moments, batch, batch)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--host-optimizer", action="store_true", help="keep Adam's moments in pinned host memory")
    options = parser.parse_args()
    if BATCH % options.data or HEADS % options.model:
        parser.error(f"JAX needs --data to divide {BATCH}, and --model to divide {HEADS}")
    mesh = make_mesh(data=options.data, model=options.model)
    write_stablehlo(*make_step(mesh, options.host_optimizer), options.output)


if __name__ == "__main__":
    main()
