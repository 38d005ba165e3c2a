"""Convolutions that are large enough to run as products give JAX's results, and their gradients too."""

import subprocess

import jax
import jax.numpy as jnp
from jax import lax
from jax_cases import Step, device, run_cases, tensor


def compare(image, weights, **window):
    def gradients(x, w):
        return jax.value_and_grad(lambda x, w: jnp.mean(lax.conv_general_dilated(x, w, **window) ** 2), (0, 1))(x, w)

    step = Step(gradients, image, weights, plain=gradients)
    step.run()
    emit = ["shardfit", "compile", f"{step.stem}.mlir", "--emit", "mlir", "-o", "-"]
    assert "shardfit_rt.matmul" in subprocess.check_output(emit, text=True)


def dilated_with_a_halo():
    compare(
        tensor(device(None, "x"), 4, 64, 64, 32),
        tensor(device(), 3, 3, 32, 48),
        window_strides=(1, 1),
        padding="SAME",
        rhs_dilation=(2, 1),
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    )


def strided_with_few_channels_first():
    compare(
        tensor(device(), 8, 3, 97, 96),
        tensor(device(), 64, 3, 5, 4),
        window_strides=(2, 1),
        padding=((2, -1), (0, 3)),
    )


def transposed_in_one_dimension():
    compare(
        tensor(device(), 40, 4, 1500),
        tensor(device(), 48, 5, 40),
        window_strides=(1,),
        padding=((4, 2),),
        lhs_dilation=(2,),
        dimension_numbers=("CNH", "OHI", "HCN"),
    )


run_cases(dilated_with_a_halo, strided_with_few_channels_first, transposed_in_one_dimension)
