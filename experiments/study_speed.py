"""Whole commands beside PyTorch's: wall time and peak memory, start-up and the report included.

    python experiments/study_speed.py tfs tfi tfc gbashi --data-dir DIR --baseline torch_baseline.py

A cold run compiles everything; a warm one finds the compiled code, but no results. Source weights are cached for both
sides beforehand. The baseline is the PyTorch script described in gpu.py. About 20 minutes on two cores.
"""

import argparse
import json
import tempfile
from pathlib import Path

from processes import compiling_into, measure

ROOT = Path(__file__).parents[1]


def commands(name, data, baseline):
    """Our command's arguments, and the peer's."""
    if name == "gbashi":
        flags = "--methods frozen:resnet50 frozen:vgg16 tfs:cnn --baselines none --test-every 20"
        flags += " --data.name gearbox-spur --evaluation.snr_db 8 --evaluation.heat_maps 0"
        return [ROOT / "configs/gbashi2024.toml", *flags.split()], [
            ROOT / "experiments/gbashi_torch.py",
            data / "gearbox-spur",
        ]
    return [ROOT / "configs/gearbox-quick.toml", "--methods", name, "--epochs", 20], [baseline, name, "--epochs", 20]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="+", choices=["tfs", "tfi", "tfc", "gbashi"])
    parser.add_argument("--data-dir", type=Path, required=True)
    parser.add_argument("--baseline", type=Path, default=Path("torch_baseline.py"))
    parser.add_argument(
        "--out", type=Path, default=Path("runs/speed"), help="where the baseline keeps its source weights"
    )
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    data = arguments.data_dir.absolute()

    for name in arguments.names:
        ours, theirs = commands(name, data, arguments.baseline.absolute())
        with tempfile.TemporaryDirectory() as scratch:
            run = ["-m", "jaxfault", "run", *ours, "--data-dir", data]
            if name == "tfc":
                for command in (run, theirs):
                    measure([*command, "--epochs", 1, "--seeds", 1], cwd=scratch if command is run else arguments.out)
            compiled = compiling_into(f"{scratch}/compiled")
            cold, _, _ = measure([*run, "--out", "cold"], cwd=scratch, env=compiled)
            peer, peer_memory, output = measure(theirs, cwd=arguments.out)
            warm, memory, _ = measure([*run, "--out", "warm"], cwd=scratch, env=compiled)
        line = output.splitlines()[-1]
        peer -= json.loads(line).get("borrowed_seconds", 0)
        print(
            f"{name}: cold {cold:.0f} s, warm {warm:.0f} s, {memory:.0f} MB; "
            f"PyTorch {peer:.0f} s, {peer_memory:.0f} MB; {peer / warm:.2f}x    {line}",
            flush=True,
        )


if __name__ == "__main__":
    main()
