"""Where the training rows lie. It is saved with the model."""

from msgspec import Struct


class Footprint(Struct, frozen=True, forbid_unknown_fields=True):
    pass  # TRANSITIONAL
