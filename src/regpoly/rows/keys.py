"""One number for each distinct row of values, the same in any batch and on any machine."""

from typing import Any

import numpy as np

from regpoly.support.compiled import Floats, Ints


def mixed(bits: Any) -> Any:
    """The finishing step of the SplitMix64 generator."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def keys_of(values: Floats) -> Floats:
    """A hash of 53 bits. Among 10,000 distinct rows, two share one once in 2e8 tables."""
    keys = np.zeros(len(values), np.uint64)
    for number, column in enumerate(values.T, 1):
        # Adding zero makes −0 and 0 one value.
        keys = mixed((keys ^ (column + 0.0).view(np.uint64)) + np.uint64(number))
    return (keys >> np.uint64(11)).astype(np.float64)


def places_in(known: Floats, keys: Floats) -> Ints:
    """Where each key stands among those `known`, which are sorted; or -1."""
    places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
    return np.where(known[places] == keys, places, -1)


def numbers_in(known: Floats, keys: Any) -> Ints:
    """The same for keys that are all known, which may be in any order."""
    order = np.argsort(known)
    return order[known[order].searchsorted(keys)]
