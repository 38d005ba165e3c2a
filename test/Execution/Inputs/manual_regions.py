"""manual_regions.py SCRATCH FLAG...: programs with shard_map must give the results that JAX gives."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 6)
mesh = Mesh(np.array(jax.devices()).reshape(2, 3), ("x", "y"))


@partial(jax.shard_map, mesh=mesh, in_specs=P("x", "y"), out_specs=P("x", "y"))
def every_collective(a):
    a = lax.ppermute(a, "y", [(0, 1), (1, 2)]) + lax.axis_index(("y", "x"))
    a = lax.psum_scatter(lax.all_gather(a, "x", axis=1, tiled=True), "y", scatter_dimension=0, tiled=True)
    return lax.all_to_all(a, "x", 1, 0, tiled=True) - lax.pmax(a.sum(), ("x", "y"))


@partial(jax.shard_map, mesh=mesh, in_specs=P("x"), out_specs=P(), axis_names={"x"})
def some_axes(a):
    return lax.psum(jnp.cumsum(a, 1) @ a.T, "x")


@partial(jax.shard_map, mesh=mesh, in_specs=P("x"), out_specs=P("x"), axis_names={"x"})
def nested(a):
    inner = jax.shard_map(
        lambda b: b * lax.psum(b, "y"), in_specs=P(None, "y"), out_specs=P(None, "y"), axis_names={"y"}
    )
    return inner(a) + lax.pmin(a, "x")


explicit = Mesh(mesh.devices, mesh.axis_names, axis_types=(AxisType.Explicit,) * 2)


def partial_sums(a):
    parts = jax.shard_map(
        lambda b: lax.pcast(b.T @ b, "x", to="unreduced"),
        mesh=explicit,
        in_specs=P("x"),
        out_specs=P(unreduced={"x"}),
    )(jax.sharding.reshard(a, NamedSharding(explicit, P("x"))))
    return jax.sharding.reshard(parts, NamedSharding(explicit, P()))


scratch, flags = sys.argv[1], sys.argv[2:]
argument = np.random.default_rng(0).integers(-9, 9, (12, 18), dtype=np.int32)
np.savez(f"{scratch}.in.npz", argument)
for function, on in ((every_collective, mesh), (some_axes, mesh), (nested, mesh), (partial_sums, explicit)):
    jitted = jax.jit(function, in_shardings=NamedSharding(on, P("x", "y")))
    Path(f"{scratch}.mlir").write_text(jitted.lower(argument).as_text())
    np.savez(f"{scratch}.want.npz", jitted(argument))
    files = [f"{scratch}.mlir", "--inputs", f"{scratch}.in.npz", "--expect", f"{scratch}.want.npz"]
    subprocess.run(["shardfit", "run", *files, *flags], check=True)
