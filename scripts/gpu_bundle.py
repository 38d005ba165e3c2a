"""Makes a folder that tests the CUDA back end on a GPU machine with no network, MLIR or compiler."""

import shutil
import tempfile
from pathlib import Path

from scripts import toolchain
from scripts.toolchain import BIN, BUILD, PYTHON, ROOT, DevError, run

BUNDLE = BUILD / "gpu-bundle"
MOST_BYTES = 50 * 2**20
SEED = "1"
PRECISION = ("--matmul-precision", "highest")
#: The sizes of the data and model axes.
MESHES = ((1, 1), (2, 1), (2, 2), (2, 4))


def _write_expected(model: Path, results: Path) -> None:
    run(BIN / "shardfit", "run", model, "--target", "cpu", *PRECISION, "--seed", SEED, "--outputs", results)


def _add_case(folder: Path, model: Path, devices: int, expected: Path) -> None:
    artifact = folder / f"{model.stem}.so"
    run(BIN / "shardfit", "compile", model, "--target", "cuda", *PRECISION, "-o", artifact)
    with (folder / "cases.txt").open("a") as cases:
        print(artifact.name, devices, SEED, expected.name, file=cases)


def _add_llama_cases(folder: Path, scratch: Path) -> None:
    # Seeded inputs do not depend on the sharding, so one device's results serve every mesh.
    expected = folder / "llama.npz"
    for data, model in MESHES:
        for suffix, flags in (("", []), ("-offload", ["--host-optimizer"])):
            program = scratch / f"llama-{data * model}{suffix}.mlir"
            run(PYTHON, "examples/llama.py", f"--data={data}", f"--model={model}", *flags, "-o", program)
            if not expected.exists():
                _write_expected(program, expected)
            _add_case(folder, program, data * model, expected)


def _fill(folder: Path, scratch: Path) -> None:
    # It loads its math libraries only when it needs them, so none has to travel with it.
    run("llvm-strip-22", BIN / "shardfit-run", "-o", folder / "shardfit-run")
    shutil.copy(ROOT / "scripts" / "gpu_bundle_run.sh", folder / "run.sh")

    collectives = ROOT / "examples" / "one_rank_collectives.mlir"
    expected = folder / f"{collectives.stem}.npz"
    _write_expected(collectives, expected)
    _add_case(folder, collectives, 1, expected)
    _add_llama_cases(folder, scratch)


def make() -> None:
    toolchain.install_python(toolchain.JAX)
    toolchain.build("shardfit", "shardfit-run")
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        folder = Path(scratch) / BUNDLE.name
        folder.mkdir()
        _fill(folder, Path(scratch))
        size = sum(path.stat().st_size for path in folder.iterdir())
        if size >= MOST_BYTES:
            raise DevError(f"the bundle takes {size / 2**20:.1f} MiB, and the limit is {MOST_BYTES // 2**20}")
        shutil.rmtree(BUNDLE, ignore_errors=True)
        folder.rename(BUNDLE)
    print(f"{BUNDLE.relative_to(ROOT)}: {size / 2**20:.1f} MiB. Copy it to a GPU machine and start its run.sh.")
