"""compute_on gives the results of the same function without it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.compute_on import compute_on
from jax.sharding import PartitionSpec as P
from jax_cases import KIB, MESH, Figures, Step, device, host, run_cases, tensor, to_host

X, W = tensor(device("x", "y"), 16, 32), tensor(device("y"), 32, 32)


def on_host(function: Any) -> Any:
    return compute_on("device_host")(jax.jit(function))


def compare(function: Callable[..., Any], *arguments: Any) -> Figures:
    """`function` takes first the decorator that places a part of it."""

    def placed(*values: Any) -> Any:
        return function(on_host, *values)

    placed.__name__ = function.__name__
    plan = Step(placed, *arguments, plain=partial(function, lambda part: part)).run()
    assert plan["host_copy_bytes"] > 0
    return plan


def alone() -> None:
    def elementwise(place: Any, x: Any) -> Any:
        return place(lambda a: jnp.sin(a) * 2)(x + 1) * 3

    # One shard goes down, and one comes up.
    assert compare(elementwise, X)["host_copy_bytes"] == KIB


def reductions_and_movement() -> None:
    def mixed(place: Any, x: Any) -> Any:
        return place(lambda a: (a.sum(1), a.max(), jnp.sort(a, 1), jnp.cumsum(a, 0).T, a[jnp.argmax(a, 0)]))(x)

    compare(mixed, X)


def products_and_transforms() -> None:
    def libraries(place: Any, x: Any, w: Any) -> Any:
        spectrum = place(jnp.fft.rfft)(place(jnp.matmul)(x, w) + 1)
        return spectrum, place(lambda s: jnp.fft.ifft2(s * 2))(spectrum)

    compare(libraries, X, W)


def under_grad_and_remat() -> None:
    def gradients(place: Any, x: Any, w: Any) -> Any:
        def loss(x: Any, w: Any) -> Any:
            return jnp.sum(jnp.cos(place(lambda a, b: jnp.tanh(a @ b))(x * 2, w)))

        return jax.grad(loss, (0, 1))(x, w), jax.grad(jax.checkpoint(loss))(x + 1, w)

    compare(gradients, X, W)


def in_loops_and_around_them() -> None:
    def loops(place: Any, x: Any, ws: Any) -> Any:
        def scanned(x: Any) -> Any:
            return lax.scan(lambda h, w: (place(jnp.tanh)(h @ w), None), x, ws)[0].sum()

        around = place(lambda a: lax.fori_loop(0, 3, lambda i, h: jnp.sin(h) + i, a))(x)
        return jax.grad(scanned)(x), around

    compare(loops, X, tensor(device(None, "y"), 4, 32, 32))


def in_shard_map() -> None:
    def manual(x: Any) -> Any:
        def local(a: Any) -> Any:
            return lax.psum(on_host(lambda b: jnp.exp(b) * 2)(a), "y")

        return jax.shard_map(local, mesh=MESH, in_specs=P("x", "y"), out_specs=P("x"))(x)

    plan = Step(manual, X, plain=lambda x: 2 * (jnp.exp(x[:, :16]) + jnp.exp(x[:, 16:]))).run()
    assert plan["host_copy_bytes"] == KIB


def state_that_never_leaves_the_host() -> None:
    def update(state: Any, gradient: Any) -> Any:
        return on_host(lambda s, g: 0.9 * s + g)(state, to_host(gradient))

    arguments = tensor(host("x", "y"), 64, 64), tensor(device("x", "y"), 64, 64)
    plan = Step(
        update, *arguments, plain=lambda s, g: 0.9 * s + g, out_shardings=host("x", "y"), donate_argnums=0
    ).run()
    assert plan["host_copy_bytes"] == 4 * KIB
    assert plan["peak_device_bytes"] < 8 * KIB


def stream_annotations() -> None:
    def streams(x: Any, w: Any) -> Any:
        first = compute_on("gpu_stream:1")(jax.jit(lambda a, b: a @ b))
        second = compute_on("gpu_stream:2")(jax.jit(lambda a, b: jnp.sin(a) @ b))
        return first(x, w) + compute_on("device")(jax.jit(jnp.cos))(second(x, w))

    step = Step(streams, X, W, plain=lambda x, w: x @ w + jnp.cos(jnp.sin(x) @ w))
    assert "_xla_stream_annotation" in step.text
    assert step.run()["host_copy_bytes"] == 0


def before_a_scan_under_grad():
    def embedded(place, x, w):
        def loss(w):
            return lax.scan(lambda h, _: (jnp.sin(h @ w), None), place(jnp.cos)(x), length=4)[0].sum()

        return jax.grad(loss)(w)

    compare(embedded, X, W)


run_cases(
    before_a_scan_under_grad,
    alone,
    reductions_and_movement,
    products_and_transforms,
    under_grad_and_remat,
    in_loops_and_around_them,
    in_shard_map,
    state_that_never_leaves_the_host,
    stream_annotations,
)
