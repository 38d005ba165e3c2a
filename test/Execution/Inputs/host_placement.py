"""What a user can keep on the host by annotation. Byte counts are those of one device of a 2 x 2 mesh."""

import warnings
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.ad_checkpoint import checkpoint_name
from jax_cases import KIB, Step, device, host, run_cases, tensor, to_device, to_host

LAYERS = 16


def arguments_and_results() -> None:
    def both_kinds(a: Any, b: Any, c: Any) -> Any:
        return to_device(a) * c, to_device(b) + c

    pinned, unpinned = host("x", "y"), host("x", "y", kind="unpinned_host")
    arguments = [tensor(sharding, 64, 64) for sharding in (pinned, unpinned, device("x", "y"))]
    plan = Step(both_kinds, *arguments, plain=lambda a, b, c: (a * c, b + c), out_shardings=(unpinned, pinned)).run()
    assert plan["peak_host_bytes"] == plan["host_copy_bytes"] == 4 * 4 * KIB


def moves_across_kinds_and_shardings() -> None:
    """From each kind to each kind, with the sharding kept and changed."""
    kinds = ("device", "pinned_host", "unpinned_host")
    ends = [host(*split, kind=kind) for kind in kinds for split in (("x", None), (None, ("y", "x")))]

    def moves(*sources: Any) -> Any:
        return [jax.device_put(source, end) for source in sources for end in ends]

    Step(
        moves,
        *(tensor(host("x", None, kind=kind), 6, 8, dtype=np.int32) for kind in kinds),
        plain=lambda *sources: [source for source in sources for _ in ends],
        out_shardings=ends * len(kinds),
    ).run()


def layer(x: Any, w: Any) -> Any:
    return jnp.tanh(checkpoint_name(x, "entry") @ w), None


def scanned_gradient(body: Any) -> Any:
    return jax.grad(lambda x, ws: jnp.sum(lax.scan(body, x, ws)[0] ** 2))


def offloading(body: Any) -> Any:
    policy = jax.checkpoint_policies.save_and_offload_only_these_names(
        names_which_can_be_saved=[],
        names_which_can_be_offloaded=["entry"],
        offload_src="device",
        offload_dst="pinned_host",
    )
    return jax.checkpoint(body, policy=policy, prevent_cse=False)


def activations_saved_in_a_scan() -> None:
    arguments = tensor(device(("x", "y")), 512, 8), tensor(device(), LAYERS, 8, 8)
    plan = Step(scanned_gradient(offloading(layer)), *arguments, plain=scanned_gradient(layer)).run()
    stack = LAYERS * 4 * KIB
    assert plan["host_copy_bytes"] == 2 * stack
    assert plan["peak_device_bytes"] < stack <= plan["peak_host_bytes"] < 2 * stack


def weights_streamed_from_a_stack() -> None:
    def forward(x: Any, ws: Any) -> Any:
        return lax.scan(lambda x, w: layer(x, to_device(w)), x, ws)[0]

    arguments = tensor(device("x"), 4, 64), tensor(host(None, None, "y"), LAYERS, 64, 64)
    stack = LAYERS * 8 * KIB
    plan = Step(forward, *arguments, plain=lambda x, ws: lax.scan(layer, x, ws)[0]).run()
    assert plan["host_copy_bytes"] == plan["peak_host_bytes"] == stack
    assert plan["peak_device_bytes"] < stack / 4

    # The backward pass fetches each layer again.
    gradient = scanned_gradient(jax.checkpoint(lambda x, w: layer(x, to_device(w))))
    plan = Step(gradient, *arguments, plain=scanned_gradient(layer)).run()
    assert plan["host_copy_bytes"] == 2 * stack
    assert plan["peak_device_bytes"] < stack / 2


def streamed_outputs() -> None:
    def history(x: Any, put: Any = to_host) -> Any:
        return lax.scan(lambda x, _: (jnp.sin(x) + 1, put(x)), x, length=LAYERS)[1]

    plain = partial(history, put=lambda x: x)
    plan = Step(history, tensor(device("x", "y"), 64, 64), plain=plain, out_shardings=host(None, "x", "y")).run()
    stack = LAYERS * 4 * KIB
    assert plan["host_copy_bytes"] == plan["peak_host_bytes"] == stack
    assert plan["peak_device_bytes"] < stack / 2


def optimizer_state() -> None:
    def adam(weights: Any, moments: Any, x: Any, fetch: Any = to_device) -> Any:
        def loss(weights: Any) -> Any:
            h = x
            for w in weights:
                h = jnp.tanh(h @ w)
            return jnp.sum(h**2)

        gradients = jax.grad(loss)(weights)
        moments = [
            (0.9 * m + 0.1 * g, 0.99 * v**2 + 0.01 * g**2) for (m, v), g in zip(fetch(moments), gradients, strict=True)
        ]
        return [w - 0.1 * m / (jnp.sqrt(v) + 0.01) for w, (m, v) in zip(weights, moments, strict=True)], moments

    def step_with(state: Any) -> Step:
        weights, moments = [tensor(device("x", "y"), 64, 64)] * 4, [(tensor(state, 64, 64),) * 2] * 4
        return Step(
            adam,
            *(weights, moments, tensor(device(), 2, 64)),
            plain=partial(adam, fetch=lambda tree: tree),
            out_shardings=(device("x", "y"), state),
            donate_argnums=(0, 1),
        )

    state = 8 * 4 * KIB
    resident = step_with(device("x", "y")).plan("--target", "cpu")
    offloaded = step_with(host("x", "y")).run_at_budgets("--host-memory-budget", str(state))[-1]
    assert offloaded["peak_host_bytes"] == state
    assert offloaded["peak_device_bytes"] < resident["peak_device_bytes"] - state / 2


def rows_of_a_large_table() -> None:
    def look_up(table: Any, ids: Any, fetch: Any = to_device) -> Any:
        table = fetch(table)
        return table[ids * 500], lax.dynamic_slice_in_dim(table, ids[0] * 300, 3), table[4000:4002]

    arguments = tensor(host(None, "y"), 4096, 32), tensor(device(), 5, dtype=np.int32)
    plan = Step(look_up, *arguments, plain=partial(look_up, fetch=lambda table: table)).run()
    assert plan["peak_device_bytes"] < 8 * KIB
    assert plan["host_copy_bytes"] < KIB


def scalars_constants_and_empty_tensors() -> None:
    def oddities(scalar: Any, empty: Any, scalars: Any, empties: Any, up: Any = to_device, down: Any = to_host) -> Any:
        def body(total: Any, rows: Any) -> Any:
            one, nothing = up(rows)
            total = total * up(scalar) + one + nothing.sum()
            return total, down((total, nothing + total, jnp.float32(3), jnp.arange(4)))

        total, stacks = lax.scan(body, jnp.float32(1), (scalars, empties))
        _, no_rounds = lax.scan(lambda c, row: (c, down(up(row) * 2)), 0, empty)
        constants = jnp.float32(7), jnp.ones((4, 2)), jnp.asarray(np.arange(6) ** 2)
        return down((total, up(empty) + 1, *constants)), scalar, stacks, no_rounds

    arguments = tensor(host()), tensor(host(), 0, 4), tensor(host(), 5), tensor(host(), 5, 0)
    plain = partial(oddities, up=lambda x: x, down=lambda x: x)
    Step(oddities, *arguments, plain=plain, out_shardings=host()).run()


def donation_within_a_kind() -> None:
    def update(a: Any, b: Any) -> Any:
        return to_device(a)[::-1] + 1, b * 2

    shardings = host(None, "y"), device(None, "y")
    arguments = tensor(shardings[0], 32, 64), tensor(shardings[1], 256, 64)
    kept = Step(update, *arguments, out_shardings=shardings).plan("--target", "cpu")
    step = Step(
        update, *arguments, plain=lambda a, b: (a[::-1] + 1, b * 2), out_shardings=shardings, donate_argnums=(0, 1)
    )
    donated = step.run()
    assert "warning" not in step.warnings
    assert donated["peak_host_bytes"] == kept["peak_host_bytes"] - 4 * KIB
    # The result of 32 KiB no longer lends its room to the two temporaries of 4.
    assert donated["peak_device_bytes"] <= kept["peak_device_bytes"] - 24 * KIB


def donation_across_kinds_is_ignored() -> None:
    """JAX itself warns, and drops it. Tools/donation.mlir has one that reaches Shardfit."""

    def double(a: Any) -> Any:
        return a * 2

    argument = tensor(device("x"), 32, 64)
    kept = Step(double, argument, out_shardings=host("x")).plan("--target", "cpu")
    with warnings.catch_warnings(record=True) as from_jax:
        step = Step(double, argument, plain=double, out_shardings=host("x"), donate_argnums=0)
    donated = step.run()
    assert any("donated buffers were not usable" in str(warning.message) for warning in from_jax)
    assert all(donated[key] == kept[key] for key in ("peak_device_bytes", "peak_host_bytes"))


run_cases(
    arguments_and_results,
    moves_across_kinds_and_shardings,
    activations_saved_in_a_scan,
    weights_streamed_from_a_stack,
    streamed_outputs,
    optimizer_state,
    rows_of_a_large_table,
    scalars_constants_and_empty_tensors,
    donation_within_a_kind,
    donation_across_kinds_is_ignored,
)
