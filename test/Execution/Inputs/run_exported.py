"""run_exported.py PROGRAM SCRATCH: the exported program of one device, run by jaxlib, must give our own results."""

import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
from jax.extend.backend import get_backend, get_compile_options
from jax.sharding import Mesh, NamedSharding, PartitionSpec

program, scratch = Path(sys.argv[1]), sys.argv[2]
text = program.read_text()
axes = {name: int(size) for name, size in re.findall(r"(\w+) = (\d+)", re.search(r"mesh @m = <(.*)>", text)[1])}
count = int(np.prod(list(axes.values())))
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", count)
devices = jax.devices()

TENSOR = r"tensor<([\dx]*)f32> \{shardfit.sharding = #shardfit.sharding<@m, \[(.*?)\]>\}"
signature = text[text.index("@main") : text.index(") {\n")]
arguments, results = (
    [
        ([int(n) for n in re.findall(r"\d+", shape)], [re.findall(r"\w+", dim) for dim in re.findall(r"\{.*?\}", dims)])
        for shape, dims in re.findall(TENSOR, side)
    ]
    for side in signature.split("->")
)


def shard_of(shape, dims, device):
    """The device's part of the whole tensor, and the padded shape of its shard."""
    place = dict(zip(axes, np.unravel_index(device, list(axes.values())), strict=True))
    part, padded = [], []
    for extent, names in zip(shape, dims, strict=True):
        block = -(-extent // int(np.prod([axes[name] for name in names])))
        index = 0
        for name in names:
            index = index * axes[name] + place[name]
        part.append(slice(index * block, (index + 1) * block))
        padded.append(block)
    return tuple(part), padded


def scatter(whole, dims):
    shards = []
    for number, device in enumerate(devices):
        part, padded = shard_of(whole.shape, dims, number)
        shard = np.full(padded, np.nan, whole.dtype)
        shard[tuple(map(slice, whole[part].shape))] = whole[part]
        shards.append(jax.device_put(shard, device))
    replicated = NamedSharding(Mesh(np.array(devices), ("all",)), PartitionSpec())
    return jax.make_array_from_single_device_arrays(shards[0].shape, replicated, shards)


random = np.random.default_rng(0)
inputs = [random.integers(-8, 8, shape).astype(np.float32) for shape, _ in arguments]
np.savez(f"{scratch}.in.npz", *inputs)
flags = ["--gathers", "allow", *sys.argv[3:]]
files = ["--inputs", f"{scratch}.in.npz", "--outputs", f"{scratch}.out.npz"]
subprocess.run(["shardfit", "run", program, "--target", "cpu", "--check", *files, *flags], check=True)
exported = subprocess.run(
    ["shardfit", "compile", program, "--emit", "stablehlo", "-o", "-", *flags],
    check=True,
    stdout=subprocess.PIPE,
    text=True,
).stdout

options = get_compile_options(num_replicas=1, num_partitions=count, device_assignment=np.arange(count)[None])
options.executable_build_options.use_spmd_partitioning = True
executable = get_backend().compile_and_load(exported, devices, options)
shards = executable.execute_sharded([scatter(whole, dims) for whole, (_, dims) in zip(inputs, arguments, strict=True)])
wanted = np.load(f"{scratch}.out.npz")
for i, (got, (shape, dims)) in enumerate(zip(shards.disassemble_into_single_device_arrays(), results, strict=True)):
    for device, shard in enumerate(got):
        want = wanted[f"arr_{i}"][shard_of(shape, dims, device)[0]]
        np.testing.assert_array_equal(np.asarray(shard)[tuple(map(slice, want.shape))], want, f"result {i}")
print(f"{len(results)} results agree on {count} devices")
