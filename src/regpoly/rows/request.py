"""What a user says about the columns of a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, get_args

from regpoly.support.checks import require, require_one_of
from regpoly.support.errors import RegpolyError, listed

Unknown = Literal["error", "average", "nan"]
"""What a level that was not seen in training gives."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ColumnChoices:
    """Names may be given as one text or as several, and are kept as tuples.

    `weights`, `groups` and `by` are names. Where the target is a vector, they may be vectors too.
    """

    features: Any = None
    exclude: Any = ()
    categorical: Any = ()
    weights: Any = None
    groups: Any = None
    missing: str = "drop"
    unknown: Any = "error"
    by: Any = None
    is_stated: bool = True
    """False where regpoly chooses the model, which can then have an indicator of each gap."""
    pools: bool = False
    """Whether a factor of very many levels may be taken for subjects."""
    measures: tuple[str, ...] = ()
    """The columns that an option takes for numbers, whatever they are called."""
    uncertainties: tuple[str, ...] = ()
    """Columns of standard uncertainties, which the rows carry."""

    def __post_init__(self) -> None:
        require_one_of("missing", ("auto", "drop", "fill", "down"), self.missing)
        require_one_of("unknown", get_args(Unknown), self.unknown)
        for option in ("features", "exclude", "categorical"):
            if option != "features" or self.features is not None:
                object.__setattr__(self, option, _names(getattr(self, option), option))
        if both := [name for name in self.features or () if name in self.exclude]:
            raise RegpolyError(f"features and exclude both name {listed(both)}. Keep it in one.")

    @property
    def fills(self) -> bool:
        return self.missing == "fill" or (self.missing == "auto" and not self.is_stated)

    @property
    def names_columns(self) -> bool:
        """Whether anything here refers to a column, or asks for more than plain numbers."""
        named = any(isinstance(role, str) for role in (self.weights, self.groups, self.by))
        picked = self.features is not None or self.exclude or self.categorical
        return bool(named or picked or self.uncertainties or self.missing in ("fill", "down"))


def _names(names: Any, option: str) -> tuple[str, ...]:
    require(names is None or isinstance(names, Iterable), option, "a list of column names", names)
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(map(str, names))


NO_CHOICES = ColumnChoices()
