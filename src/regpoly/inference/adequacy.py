"""Whether a fit is adequate for its rows. It is saved with the model."""

from msgspec import Struct


class Adequacy(Struct, frozen=True, forbid_unknown_fields=True):
    pass  # TRANSITIONAL
