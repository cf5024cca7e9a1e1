"""From a `random_state` setting to a generator."""

from numbers import Integral

import numpy as np

type Seed = int | np.random.Generator | np.random.RandomState | None

# Any number will do. Without it, data drawn with seed 0 would get noise made of their own draws.
_STREAM = 7919


def as_generator(random_state: Seed) -> np.random.Generator:
    """A Generator from a seed, a Generator, None, or the RandomState that scikit-learn passes."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    if isinstance(random_state, Integral):
        return np.random.default_rng([int(random_state), _STREAM])
    return np.random.default_rng(random_state)
