"""From a `random_state` setting to a generator."""

from numbers import Integral
from typing import Any

import numpy as np

# Any number will do. Without it, data drawn with seed 0 would get noise made of their own draws.
_STREAM = 7919


def as_generator(random_state: Any) -> np.random.Generator:
    """A Generator from a seed, a Generator, None, or the RandomState that scikit-learn passes."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    if isinstance(random_state, Integral):
        random_state = [random_state, _STREAM]
    return np.random.default_rng(random_state)
