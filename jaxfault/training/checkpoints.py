"""Trees of arrays on disk, through Orbax. A folder holds numbered checkpoints, each of them whole or absent."""

import logging
import shutil
import uuid
from pathlib import Path
from typing import Any

import jax
import numpy as np


def save(folder: Path, number: int, tree: Any) -> None:
    """Store `tree`, and only then drop what the folder held before. The caller holds the folder's lock."""
    # Orbax's rename is atomic, but a killed save leaves its draft in the way of the next.
    for draft in folder.glob("*orbax-checkpoint-tmp*"):
        shutil.rmtree(draft)
    leaves = [np.asarray(jax.random.key_data(leaf) if _is_key(leaf) else leaf) for leaf in jax.tree.leaves(tree)]
    # As one buffer on the host: a network's hundreds of arrays would take seconds, and be tied to their devices.
    packed = np.concatenate([leaf.ravel().view(np.uint8) for leaf in leaves])
    _checkpointer().save(folder.absolute() / str(number), {"bytes": packed})
    for older in folder.iterdir():
        if older.name != str(number):
            shutil.rmtree(older)


def latest(folder: Path) -> int | None:
    return max((int(path.name) for path in folder.glob("*") if path.name.isdigit()), default=None)


def restore(folder: Path, like: Any) -> Any:
    """The latest checkpoint as a tree of host arrays with the shapes and types of `like`."""
    leaves, structure = jax.tree.flatten(like)
    stored = [jax.eval_shape(jax.random.key_data, leaf) if _is_key(leaf) else leaf for leaf in leaves]
    ends = np.cumsum([leaf.size * leaf.dtype.itemsize for leaf in stored])
    target = {"bytes": np.empty(ends[-1], np.uint8)}
    packed = _checkpointer().restore(folder.absolute() / str(latest(folder)), item=target)["bytes"]
    arrays = [
        part.view(leaf.dtype).reshape(leaf.shape)
        for part, leaf in zip(np.split(packed, ends[:-1]), stored, strict=True)
    ]
    pairs = zip(arrays, leaves, strict=True)
    return jax.tree.unflatten(structure, [jax.random.wrap_key_data(new) if _is_key(old) else new for new, old in pairs])


def discard(folder: Path) -> None:
    """Remove a folder of checkpoints. It is renamed first, so that a half-deleted one is never restored."""
    if folder.exists():
        shutil.rmtree(folder.rename(folder.with_name(f".discarded-{uuid.uuid4().hex}")))


def _is_key(leaf: Any) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _checkpointer() -> Any:
    import orbax.checkpoint as orbax

    logging.getLogger("absl").setLevel(logging.ERROR)
    return orbax.Checkpointer(orbax.PyTreeCheckpointHandler(use_compression=False))
