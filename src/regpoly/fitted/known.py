"""Standard uncertainties that were known beforehand, and whether the residuals bear them out."""

from typing import Annotated

from msgspec import Meta, Struct
from scipy.special import chdtrc

from regpoly.fitted.adequacy import spelled_freedom
from regpoly.fitted.finding import Finding

LEVEL = 0.05
"""Of the test in ISO/TS 28037."""


class Known(Struct, frozen=True, forbid_unknown_fields=True):
    """The standard uncertainty of an input or of the target, in its own units."""

    column: str | None
    """None if one number was given for all the rows."""
    typical: Annotated[float, Meta(ge=0, le=1e120)]
    """Its root mean square over the training rows."""
    varies: bool


class ChiSquared(Struct, frozen=True, forbid_unknown_fields=True):
    """The sum of the rows' squared distances from the model, each in its own uncertainties."""

    value: Annotated[float, Meta(ge=0)]
    df: Annotated[float, Meta(ge=0)]

    @property
    def p_value(self) -> float | None:
        """The chance of a larger value. None if no degree of freedom is left."""
        return float(chdtrc(self.df, self.value)) if self.df else None

    @property
    def fails(self) -> bool:
        return self.p_value is not None and self.p_value < LEVEL

    def findings(self) -> list[Finding]:
        text = (
            f"chi-squared is {self}, so the model's intervals are too narrow. Try more terms, "
            "check the worst rows, or look for a source of uncertainty that was left out."
        )
        return [Finding("chi-squared", text, "adequacy")] * self.fails

    def __str__(self) -> str:
        if (chance := self.p_value) is None:
            return "not tested: no degree of freedom is left"
        verdict = "larger than" if self.fails else "consistent with"
        if chance > 1 - LEVEL / 5:
            verdict = "smaller than"
        return (
            f"{self.value:.5g} on {spelled_freedom(self.df)} df, p = {chance:.2g}: "
            f"the scatter is {verdict} the stated uncertainties"
        )
