"""Whether a fit is adequate for its rows. It is saved with the model.

Sums of squares are weighted, and of the target as it was fitted: after its transform. The largest
error, PRESS and each R² are in the target's own units.
"""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct
from scipy.special import fdtrc

Size = Annotated[float, Meta(ge=0)]
Symptom = Literal["lack of fit", "outliers", "spread", "pattern"]


class FTest(NamedTuple):
    f: float
    freedom: float
    error_freedom: float

    @classmethod
    def of(
        cls, squares: float, freedom: float, error_squares: float, error_freedom: float
    ) -> "FTest | None":
        """None where either mean square has nothing to rest on."""
        if min(freedom, error_freedom) < 0.5 or not error_squares > 1e-300 * squares:
            return None
        return cls(squares / freedom / (error_squares / error_freedom), freedom, error_freedom)

    @property
    def p_value(self) -> float:
        return float(fdtrc(self.freedom, self.error_freedom, self.f))

    def __str__(self) -> str:
        counts = ", ".join(map(spelled_freedom, (self.freedom, self.error_freedom)))
        return f"F({counts}) = {self.f:.3g}, p = {self.p_value:.2g}"


def spelled_freedom(freedom: float) -> str:
    """A penalty leaves a fraction of a degree of freedom."""
    return f"{freedom:.1f}".removesuffix(".0")


class Repeats(Struct, frozen=True, forbid_unknown_fields=True):
    """The residual sum of squares, split by the rows that share all their inputs."""

    freedom: Annotated[int, Meta(gt=0)]
    """The rows less the distinct settings."""
    pure_error: Size
    lack_of_fit: Size
    identical: Annotated[int, Meta(ge=0)]
    """How much of `freedom` is from settings whose targets are all equal, as copies' are."""

    def test(self, residual_freedom: float) -> FTest | None:
        left = residual_freedom - self.freedom
        return FTest.of(self.lack_of_fit, left, self.pure_error, self.freedom)


class Adequacy(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    residual_squares: Size
    total_squares: Size
    """About `mean`, or about zero for a fit through the origin."""
    mean: float
    max_error: Size
    max_error_row: str
    """Where the user finds it, such as "line 16 of runs.csv"."""
    adjusted_r_squared: float | None
    press: Size | None
    """The sum of squared leave-one-out errors. None if some row cannot be left out."""
    predicted_r_squared: float | None
    sampled: bool
    """Whether PRESS and the predicted R² are estimates, from the leverages of a sample."""
    repeats: Repeats | None
    """None if no row repeats, or there are `too_many_settings` to tell."""
    too_many_settings: bool
    symptoms: tuple[Symptom, ...] | None = None
    """What the residuals were found to show. None if they could not be examined."""
