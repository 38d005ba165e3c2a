"""The three models of JAX's guide to host offloading need no more device memory than it reports for XLA.

The guide is docs/notebooks/host-offloading.md in jax-ml/jax. Its MB and GB are powers of two. Nothing is run.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.ad_checkpoint import checkpoint_name
from jax.sharding import SingleDeviceSharding
from jax_cases import GIB, MIB, Figures, Step, measures, run_cases, tensor, to_device

DEVICE, HOST = (SingleDeviceSharding(jax.devices()[0], memory_kind=kind) for kind in ("device", "pinned_host"))
OFFLOAD = jax.checkpoint_policies.save_and_offload_only_these_names(
    names_which_can_be_saved=[], names_which_can_be_offloaded=["x"], offload_src="device", offload_dst="pinned_host"
)


def ten_layers(place: Any, wrap: Any, gradients: Any = DEVICE) -> Step:
    def layer(x: Any, weights: Any) -> Any:
        up, down = to_device(weights)
        return checkpoint_name(x, "x") @ up @ down, None

    def total(weights: Any, x: Any) -> Any:
        return lax.scan(wrap(layer), x, weights)[0].sum()

    weights = tensor(place, 10, 256, 1024), tensor(place, 10, 1024, 256)
    return Step(jax.grad(total), weights, tensor(DEVICE, 256, 256), out_shardings=gradients)


def offloading(layer: Any) -> Any:
    return jax.checkpoint(layer, policy=OFFLOAD, prevent_cse=False)


def require_within(step: Step, size: float) -> Figures:
    """The host holds only what the model puts there. Overlap fills the room that it has, so the size is a budget."""
    annotated = step.plan()["peak_host_bytes"]
    plan = step.plan(f"--memory-budget={int(size)}", f"--host-memory-budget={annotated}")
    assert plan["peak_device_bytes"] <= size
    return plan


def activations() -> None:
    """Arguments take 20.25 MiB and the gradients 20."""
    assert not measures(require_within(ten_layers(DEVICE, lambda layer: layer), (40.25 + 17.25) * MIB))
    assert not measures(require_within(ten_layers(DEVICE, offloading), (40.25 + 6.5) * MIB))


def activations_and_parameters() -> None:
    """Of the arguments, only 0.25 MiB stay on the device."""
    assert not measures(require_within(ten_layers(HOST, offloading), (20.25 + 4.75) * MIB))
    # Gradients that are wanted on the host go there a layer at a time.
    require_within(ten_layers(HOST, offloading, HOST), (0.25 + 4.75) * MIB)


def adam_with_state_in(place: Any) -> Step:
    def loss(weights: Any, x: Any) -> Any:
        h = x
        for w in weights:
            h = jax.nn.gelu(h @ w)
        return jnp.mean((h - x) ** 2) + 1e-3 * sum(jnp.sum(w**2) for w in weights)

    def adam(weights: Any, state: Any, x: Any) -> Any:
        gradients = jax.grad(loss)(weights, x)
        clip = jnp.minimum(1, lax.rsqrt(sum(jnp.sum(g**2) for g in gradients)))
        count, means, squares = to_device(state)
        count += 1
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * clip * g, means, gradients)
        squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * (clip * g) ** 2, squares, gradients)

        def updated(w: Any, m: Any, v: Any) -> Any:
            return w - 0.1 * (m / (1 - 0.9**count)) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-8)

        return jax.tree.map(updated, weights, means, squares), (count, means, squares)

    square, moments = tensor(DEVICE, 7168, 7168), [tensor(place, 7168, 7168)] * 4
    state = tensor(place), moments, moments
    return Step(adam, [square] * 4, state, square, out_shardings=(DEVICE, place), donate_argnums=(0, 1))


def optimizer_state() -> None:
    """Unlike the others, these two need some recomputation."""
    require_within(adam_with_state_in(DEVICE), 4.59 * GIB)
    require_within(adam_with_state_in(HOST), 2.87 * GIB)


run_cases(activations, activations_and_parameters, optimizer_state)
