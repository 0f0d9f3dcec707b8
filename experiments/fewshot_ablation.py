"""What each ingredient of `auto` is worth: the scorer's error in percent with that one changed.

python experiments/fewshot_ablation.py [SEED...]
"""

import sys
from unittest.mock import patch

import jax.numpy as jnp
import numpy as np
from fewshot_episodes import error, outcomes

from jaxfault.diagnosis import discriminant, features
from jaxfault.diagnosis.augmentation import Augmentation
from jaxfault.diagnosis.auto import AutoModel, Ingredients

PROTOCOLS = ("repeat", "noisy", "cross", "clips")


def as_one_group(windows):
    return jnp.concatenate([features.spectrum(windows), features.texture(windows)], 1)


VARIANTS = {
    "the recipe": Ingredients(),
    "no windows at other speeds": Ingredients(augmentation=Augmentation(shifted=0)),
    "plain resampling, which moves the resonances": Ingredients(augmentation=Augmentation(ring_time=(1, 1))),
    "no texture features": Ingredients(groups=(features.spectrum,)),
    "no spectrum features": Ingredients(groups=(features.texture,)),
    "no added noise": Ingredients(augmentation=Augmentation(noisy=0)),
    "no colouring": Ingredients(augmentation=Augmentation(colour_db=0)),
    "one covariance over both groups": Ingredients(groups=(as_one_group,)),
    "no longer windows": Ingredients(longer_windows=()),
}


def report(name, recipe, seeds):
    rows = outcomes(lambda signals, classes, _: AutoModel.fit(signals, classes, seed=0, recipe=recipe).logits, seeds)
    errors = {row: error(*outcome) for row, outcome in rows.items()}
    means = [np.mean([value for row, value in errors.items() if row.endswith(ending)]) for ending in ("", *PROTOCOLS)]
    print(f"| {name} | " + " | ".join(f"{mean:.1f}" for mean in means) + " |", flush=True)


def main(seeds):
    print(f"| | mean | {' | '.join(PROTOCOLS)} |\n" + "|---" * 6 + "|")
    for name, recipe in VARIANTS.items():
        report(name, recipe, seeds)
    with patch.object(discriminant, "SMOOTHING", np.inf):
        report("one mean per class, with no search over speed", Ingredients(), seeds)


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or range(2))
