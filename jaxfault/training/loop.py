"""Training a group of seeds for all their epochs: validation, testing, checkpoints and resuming."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int

from jaxfault.evaluation.splits import Sides
from jaxfault.models.state import Arrays
from jaxfault.training import checkpoints
from jaxfault.training.trainer import Trainer


@dataclass(frozen=True)
class Fitted:
    """The outcome, with the seeds along the first axis of everything."""

    arrays: Arrays  # As they were after the chosen epoch, without those that the seeds share.
    epoch: Int[np.ndarray, " seeds"]
    loss: Float[np.ndarray, "seeds epochs"]
    validation_accuracy: Float[np.ndarray, "seeds epochs"]
    test_accuracy: Float[np.ndarray, "seeds epochs"]
    test_logits: Float[np.ndarray, "seeds rows classes"]
    seconds: dict[str, float]


def fit(
    trainer: Trainer,
    inputs: Array,
    labels: Int[np.ndarray, " rows"],
    splits: Sequence[Sides],
    seeds: Sequence[int],
    *,
    checkpoint: Path | None = None,
    on_epochs: Callable[[int], object] = lambda count: None,
) -> Fitted:
    """Train on encoded inputs, each seed on its own split; the splits must be of one size.

    The chosen epoch is the best on the validation rows if there are any, and else the last. Test rows choose nothing.
    """
    training, seeds = trainer.learner.settings.training, trainer.filled(seeds)
    train, validation, test = (
        np.stack([getattr(sides, side) for sides in trainer.filled(splits)]) for side in ("train", "validation", "test")
    )
    device_labels = trainer.replicated(labels.astype(np.int32))
    trainer.expect(seeds, inputs, device_labels, train, validation, test)
    state = trainer.start(seeds)
    chosen = jax.tree.map(jnp.copy, state.weights | state.statistics) if validation.size else {}
    log: Arrays = {name: np.full((len(seeds), training.epochs), np.nan) for name in ("loss", "validation", "test")}
    log |= {"epoch": np.zeros(len(seeds), int), "best": np.full(len(seeds), -np.inf), "seconds": np.zeros(2)}
    done = (checkpoints.latest(checkpoint) or 0) if checkpoint else 0
    if checkpoint and done:
        on_device, log = checkpoints.restore(checkpoint, ((state, chosen), log))
        (state, chosen), log = trainer.by_seed(on_device), jax.tree.map(np.array, log)
        on_epochs(done)

    @contextmanager
    def clock(slot: int) -> Iterator[None]:
        began = time.perf_counter() - trainer.programs.seconds
        yield
        log["seconds"][slot] += time.perf_counter() - trainer.programs.seconds - began

    def judge(arrays: Arrays, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = trainer.logits(arrays, inputs, rows)
        accuracy = (logits.argmax(-1) == labels[rows]).mean(-1)
        return logits, np.where(np.isfinite(logits).all((1, 2)), accuracy, np.nan)

    saved_at, test_logits = time.monotonic(), np.empty((len(seeds), 0, 0), np.float32)
    for epoch in range(done + 1, training.epochs + 1):
        with clock(0):
            order = [
                np.random.default_rng([seed, epoch]).permutation(rows) for seed, rows in zip(seeds, train, strict=True)
            ]
            state, loss = trainer.epoch(state, inputs, device_labels, np.stack(order))
            log["loss"][:, epoch - 1] = np.asarray(loss) / train.shape[1]
            current = state.weights | state.statistics
            if validation.size:
                logits, log["validation"][:, epoch - 1] = judge(current, validation)
                # Among epochs of equal accuracy, the one that is surest of the right answers.
                merit = log["validation"][:, epoch - 1] + 1e-6 * _mean_likelihood(logits, labels[validation])
                better = merit > log["best"]
                log["best"][better], log["epoch"][better] = merit[better], epoch
                chosen = _where(trainer.by_seed(better), current, chosen) if better.any() else chosen
        diverged = not np.isfinite(log["loss"][:, epoch - 1]).any()
        last = diverged or epoch == training.epochs
        if test.size and (last or epoch % training.test_every == 0):
            with clock(1):
                test_logits, log["test"][:, epoch - 1] = judge(current, test)
        on_epochs(training.epochs - epoch + 1 if last else 1)
        if last:
            break
        if checkpoint and time.monotonic() - saved_at >= training.checkpoint_seconds:
            checkpoints.save(checkpoint, epoch, ((state, chosen), log))
            saved_at = time.monotonic()

    if not validation.size:
        chosen, log["epoch"][:] = current, epoch
    elif test.size:
        with clock(1):
            test_logits, _ = judge(chosen, test)
    seconds = dict(zip(("train", "test"), log["seconds"].tolist(), strict=True))
    return Fitted(chosen, log["epoch"], log["loss"], log["validation"], log["test"], test_logits, seconds)


def softmax(logits: Float[np.ndarray, "*batch classes"]) -> Float[np.ndarray, "*batch classes"]:
    with np.errstate(invalid="ignore"):  # A diverged seed's NaN passes through, and fails its trial.
        powers = np.exp(logits - logits.max(-1, keepdims=True))
        return powers / powers.sum(-1, keepdims=True)


def _mean_likelihood(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.take_along_axis(softmax(logits.astype(float)), labels[..., None], -1).mean((1, 2))


@jax.jit
def _where(better: Array, new: Arrays, old: Arrays) -> Arrays:
    return jax.vmap(lambda take, *pair: jax.tree.map(lambda *options: jax.lax.select(take, *options), *pair))(
        better, new, old
    )
