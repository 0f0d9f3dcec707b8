"""Gbashi's study in careful PyTorch, as the peer for `study_speed.py`: features cached, channels-last, fused Adam.

    python experiments/gbashi_torch.py FOLDER

It has jaxfault's windows, splits and noise. The last line is JSON, with the seconds spent importing jaxfault's
networks, which a PyTorch user would not spend.
"""

import json
import sys
import time
from collections import deque
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn

from jaxfault.datasets.catalog import load
from jaxfault.evaluation.splits import split_windows
from jaxfault.models.pretrained import fetch
from jaxfault.settings.sweep import build_sweep, read_config
from jaxfault.signals.noise import add_noise
from jaxfault.signals.windows import cut_recordings


def head(inputs):
    return [nn.Flatten(), nn.Linear(inputs, 512), nn.ReLU(True), nn.Linear(512, 1), nn.Flatten(0)]


def vanilla_cnn():
    blocks = [(nn.Conv2d(a, b, 3, padding=1), nn.MaxPool2d(2), nn.ReLU(True)) for a, b in ((3, 16), (16, 32), (32, 64))]
    return nn.Sequential(*sum(blocks, ()), *head(64 * 8 * 8)).to(memory_format=torch.channels_last)


@torch.no_grad()
def accuracy(model, inputs, labels, rows):
    return (
        torch.cat([(model(inputs[part]) > 0) == labels[part] for part in torch.tensor(rows).split(64)])
        .float()
        .mean()
        .item()
    )


def trial(model, clean, noisy, labels, sides, training):
    optimiser, best = torch.optim.Adam(model.parameters(), training.learning_rate, fused=True), -1
    for _ in range(training.epochs):
        for rows in torch.tensor(sides.train)[torch.randperm(len(sides.train))].split(training.batch_size):
            optimiser.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(model(clean[rows]), labels[rows]).backward()
            optimiser.step()
        if (score := accuracy(model, clean, labels, sides.validation)) > best:
            best, chosen = score, deepcopy(model.state_dict())
    model.load_state_dict(chosen)
    return [accuracy(model, inputs, labels, sides.test) for inputs in (clean, noisy)]


def main():
    began = time.perf_counter()
    from jaxfault.benchmarks.torch_networks import STAGES, coloured

    results = {"borrowed_seconds": time.perf_counter() - began}
    torch.set_flush_denormal(True)  # As XLA does. Without it, Adam slows several times over as gradients vanish.
    sweep = build_sweep(read_config(Path(__file__).parents[1] / "configs" / "gbashi2024.toml"))
    settings = sweep.cells[0]
    windows = cut_recordings(load(sys.argv[1]), settings.data.window, healthy=settings.data.healthy)
    splits, labels = split_windows(windows, settings.split, sweep.seeds), torch.tensor(windows.labels).float()
    tested = np.unique([sides.test for sides in splits])

    def images(samples):
        samples = torch.tensor(samples - samples.min(1, keepdims=True))
        return coloured((samples / samples.amax(1, keepdim=True)).view(-1, 64, 64))

    versions = images(windows.samples), images(add_noise(windows.samples, 8, np.random.default_rng(0))[tested])
    for name in (*STAGES, "cnn"):
        clean, noisy_tested = versions
        if name in STAGES:
            weights = {
                key: tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor
                for key, tensor in load_file(fetch(name)).items()
                if not key.startswith("pre_logits")
            }
            clean, noisy_tested = (
                torch.cat([deque(STAGES[name](weights, part), 1)[0].flatten(1) for part in version.split(32)])
                for version in versions
            )
        noisy = torch.empty_like(clean)
        noisy[tested] = noisy_tested
        scores = []
        for seed, sides in zip(sweep.seeds, splits, strict=True):
            torch.manual_seed(seed)
            model = nn.Sequential(*head(clean.shape[1])) if name in STAGES else vanilla_cnn()
            scores.append(trial(model, clean, noisy, labels, sides, settings.training))
        results[name] = np.mean(scores, 0).round(3).tolist()
    print(json.dumps(results))


if __name__ == "__main__":
    main()
