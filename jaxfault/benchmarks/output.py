"""Measurements as a table, as JSON and as a plot."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from jaxfault.benchmarks.timing import Measurement
from jaxfault.storage import replacing

HEADER = ("benchmark", "case", "cold", "warm", "spread", "memory", "error", "of matmul", "speed against")


def table_row(row: Measurement) -> list[str]:
    peers = (f"{name} {row.ratios[name]:.2f}x" if name in row.ratios else f"{name} not installed" for name in row.peers)
    share = "" if row.matmul_share is None else f"{row.matmul_share:.0%}"
    times = [
        f"{row.cold:.2f} s",
        f"{1000 * row.warm:,.{2 if row.warm < 0.1 else 0}f} ms",
        f"{row.spread / row.warm:.0%}",
    ]
    return [
        row.benchmark,
        row.case,
        *times,
        f"{row.peak_bytes / 1e6:,.1f} MB",
        f"{row.error:.0e}",
        share,
        ", ".join(peers),
    ]


def as_json(rows: Sequence[Measurement], environment: dict[str, str]) -> str:
    return json.dumps(
        {"environment": environment, "rows": [asdict(row) | {"ratios": row.ratios} for row in rows]}, indent=1
    )


def save_plot(rows: Sequence[Measurement], device: str, path: Path) -> None:
    """Each case's warm time beside its peers', on a logarithmic axis."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 1.5 + 0.28 * len(rows)), layout="constrained")
    axes, places = figure.subplots(), range(len(rows))
    axes.plot([1000 * row.warm for row in rows], places, "o", color="black", label="jaxfault", zorder=3)
    for peer, marker in zip(dict.fromkeys(name for row in rows for name in row.ratios), "sD^v<>", strict=False):
        times = [1000 * (row.peers.get(peer) or float("nan")) for row in rows]
        axes.plot(times, places, marker, label=peer, markersize=5)
    axes.set_yticks(places, [f"{row.benchmark}: {row.case}" for row in rows])
    axes.set(xscale="log", xlabel=f"Warm time in ms on {device}; left is faster", ylim=(len(rows) - 0.5, -0.5))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=7, frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, dpi=120)
