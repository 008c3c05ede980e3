"""Where the training rows lie. It is saved with the model, and holds none of the rows."""

import numpy as np
from msgspec import Struct, field

from regpoly.fitted.outline import Outline
from regpoly.support.compiled import Floats
from regpoly.support.packed import floats


class Footprint(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    rows: int
    """How many of the training rows it was drawn from."""
    degrees: tuple[int, ...]
    """For each variable, the highest power for which its distribution is known."""
    marginals: bytes
    """The variables' recurrences, as `marginals.recurrences` gives them."""
    outline: Outline | None
    leverage: float
    """The largest among the rows, for each coefficient: so it serves a shorter model too."""
    total: float | None = None
    """What the inputs of a mixture add up to."""
    quantiles: dict[int, bytes] = field(default_factory=dict)
    """For each input whose several variables vary together: some values, and their shares."""
    inflation: float = 1.0
    """The largest variance inflation factor among the numbers of most effect."""

    def __post_init__(self) -> None:
        marginals = floats(self.marginals)
        if not (
            self.rows > 0
            and min(self.degrees, default=-1) >= 0
            and len(marginals) == 2 * sum(self.degrees)
            and np.abs(marginals).max(initial=0) < 1e150
            and (self.outline is None or max(self.outline.watched) < len(self.degrees))
            and self.leverage >= 0
            and all(packed and len(packed) % 16 == 0 for packed in self.quantiles.values())
        ):
            raise ValueError("the footprint of its rows is wrong")

    def recurrences(self) -> list[Floats]:
        """One for each variable."""
        return np.split(floats(self.marginals).reshape(-1, 2), np.cumsum(self.degrees)[:-1])

    def samples(self) -> dict[int, Floats]:
        return {at: floats(packed).reshape(2, -1) for at, packed in self.quantiles.items()}
