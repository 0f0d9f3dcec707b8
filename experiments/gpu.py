"""Check an accelerator against the CPU, and time it beside PyTorch. Needs no network and no data; under 10 minutes.

    python experiments/gpu.py --baseline torch_baseline.py --out runs/gpu

The baseline is a PyTorch script of the three schemes that takes `SCHEME --size --epochs --seeds --synthetic N` and
`--compile`, and prints JSON with its `seconds`. Without one, only the kernels are compared with PyTorch's.

Run it from a checkout; the package need not be installed. Where a machine has JAX, Flax, Optax and Orbax but no
network, bring the few small packages that it may lack, and put their folder on PYTHONPATH:

    pip install --no-deps --target build/packages jaxtyping wadler-lindig platformdirs safetensors

Each stage runs in its own process, within what is left of the time, and is saved to gpu.json as soon as it ends.
`--size 32 --test-images 24` tries the script on a CPU.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from processes import compiling_into

sys.path.insert(0, str(Path(__file__).parents[1]))

SEEDS, TRAIN_IMAGES = 5, 24
SCHEMES = ("tfc", "tfi")  # tfs does the same work as tfi.


def check(arguments):
    """Relative errors against the CPU, whose convolutions are different code."""
    import jax
    import numpy as np

    from jaxfault import cwt, scalogram
    from jaxfault.backend import ACCELERATOR, CPU, environment, tuned_as
    from jaxfault.benchmarks.networks import CLASSES, random_learner
    from jaxfault.benchmarks.reference import relative_error
    from jaxfault.transforms.images import to_images

    windows = np.random.default_rng(0).standard_normal((16, 1200), np.float32)
    learner, inherited = random_learner("resnet50", "tfi", {"input.size": min(64, arguments.size)})
    start = jax.device_get(jax.jit(learner.start)(0, inherited))

    def compute(device, tuning):
        with jax.default_device(device), tuned_as(tuning), jax.default_matmul_precision("highest"):
            images = to_images(windows, learner.settings.input)
            state, loss = jax.jit(learner.step)(start, {}, images, np.arange(16) % CLASSES)
            moments = state.optimiser.inner_states["convolutions"].inner_state[0].mu
            return {
                "cwt": np.asarray(cwt(windows, sample_rate=1, frequencies=np.geomspace(0.45, 0.01, 224))),
                "scalogram": np.asarray(scalogram(windows, sample_rate=1)),
                "loss": np.asarray(loss),
                "gradient": np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(moments)]),
            }

    here, on_cpu = compute(jax.devices()[0], ACCELERATOR), compute(jax.devices("cpu")[0], CPU)
    errors = {name: relative_error(here[name], on_cpu[name]) for name in here}
    # Rounding flips a few of a deep random network's ReLUs, so its gradient can't agree as closely as the rest.
    passed = all(error < (0.1 if name == "gradient" else 1e-3) for name, error in errors.items())
    return {"passed": passed, "errors": errors, "environment": environment()}


def kernels(arguments):
    from jaxfault.benchmarks.suite import run_benchmarks
    from jaxfault.benchmarks.timing import Sizes

    sizes = Sizes(size=arguments.size, precision=arguments.precision, repeats=3)
    ((rows, _),) = run_benchmarks([arguments.name], sizes)
    return [asdict(row) | {"ratios": row.ratios} for row in rows]


def trials(arguments):
    """Five seeds of one scheme, tested after every epoch: the baseline's work, timed from the same point."""
    import jax
    import numpy as np

    from jaxfault.benchmarks.networks import CLASSES, random_learner
    from jaxfault.evaluation.splits import Sides
    from jaxfault.training.loop import fit
    from jaxfault.training.trainer import Trainer

    settings = {"input.size": arguments.size, "epochs": arguments.epochs, "training.precision": arguments.precision}
    learner, inherited = random_learner("resnet50", arguments.name, settings)
    rows = np.arange(TRAIN_IMAGES + arguments.test_images)
    images = np.random.default_rng(0).random((len(rows), arguments.size, arguments.size), np.float32)
    sides = Sides(rows[:TRAIN_IMAGES], rows[:0], rows[TRAIN_IMAGES:])
    began, trainer = time.perf_counter(), Trainer(learner, inherited, seeds=SEEDS)
    inputs = trainer.encode(images)
    for seeds in trainer.groups(range(SEEDS)):
        fit(trainer, inputs, rows % CLASSES, [sides] * len(seeds), seeds)
    seconds, memory = time.perf_counter() - began, jax.devices()[0].memory_stats() or {}
    return {"seconds": seconds, "compiling": trainer.programs.seconds, "peak_bytes": memory.get("peak_bytes_in_use")}


STAGES = {stage.__name__: stage for stage in (check, kernels, trials)}


def commands(arguments):
    """The stages, most important first. What compiles runs twice: cold for one epoch, then with that code cached."""

    def own(stage, name=""):
        return [__file__, *sys.argv[1:], "--stage", stage, "--name", name]

    def baseline(scheme):
        synthetic = ["--size", arguments.size, "--seeds", SEEDS, "--synthetic", arguments.test_images]
        return [arguments.baseline, scheme, *synthetic]

    def cold_and_warm(title, command):
        yield f"{title}, cold", [*command, "--epochs", 1]
        yield title, [*command, "--epochs", arguments.epochs]

    yield "check", own("check")
    for scheme in SCHEMES:
        yield from cold_and_warm(f"jaxfault {scheme}", own("trials", scheme))
        if arguments.baseline:
            yield f"PyTorch {scheme}", [*baseline(scheme), "--epochs", arguments.epochs]
    for name in ("scalogram", "cwt", "resnet50", "vgg16"):
        yield f"bench {name}", own("kernels", name)
    for scheme in SCHEMES if arguments.baseline else ():
        yield from cold_and_warm(f"torch.compile {scheme}", [*baseline(scheme), "--compile"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--baseline", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/gpu"))
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--test-images", type=int, default=2781)
    parser.add_argument("--precision", default="bfloat16", help="the baseline uses bfloat16 on a GPU")
    parser.add_argument("--seconds", type=float, default=570, help="the time allowed for all the stages")
    parser.add_argument("--only", nargs="+", default=[""], help="run the stages whose title has one of these texts")
    parser.add_argument("--stage", choices=STAGES, help=argparse.SUPPRESS)
    parser.add_argument("--name", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.stage:
        print(json.dumps(STAGES[arguments.stage](arguments)))
        return 0

    arguments.out.mkdir(parents=True, exist_ok=True)
    deadline, results, failed = time.monotonic() + arguments.seconds, {}, False
    scratch = tempfile.TemporaryDirectory()
    cache = Path(scratch.name) / "compiled"
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([sys.path[0], os.environ.get("PYTHONPATH", "")])}
    caching = compiling_into(cache) | {"TORCHINDUCTOR_CACHE_DIR": str(cache)} | variables
    for title, command in commands(arguments):
        if not any(text in title for text in arguments.only):
            continue
        if title.endswith("cold"):
            shutil.rmtree(cache, ignore_errors=True)
        try:
            left = max(0.0, deadline - time.monotonic())
            chosen = variables if title.startswith("bench") else caching
            output = subprocess.check_output([sys.executable, *map(str, command)], env=chosen, timeout=left)
            results[title] = json.loads(output.splitlines()[-1])
        except subprocess.TimeoutExpired:
            results[title] = "out of time; run it again with --only"
        except subprocess.CalledProcessError:
            results[title], failed = "failed", True
        print(f"{title}: {json.dumps(results[title])}", flush=True)
        (arguments.out / "gpu.json").write_text(json.dumps(results, indent=1))
    return int(failed or (isinstance(results.get("check"), dict) and not results["check"]["passed"]))


if __name__ == "__main__":
    sys.exit(main())
