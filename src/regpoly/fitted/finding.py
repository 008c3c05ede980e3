"""What a user must be told of a fit. Code tests a finding's kind, and never its words."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from regpoly.support.errors import RegpolyWarning, warn

Level = Literal["warning", "adequacy", "note"]


class AdequacyWarning(RegpolyWarning):
    """The model was solved as asked, but its residuals speak against it."""


class Finding(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    kind: str
    text: str
    """The cause with its figures, and then the remedy."""
    level: Level = "warning"
    """One of adequacy is a warning that comes from the residuals. A note is no cause for doubt."""


def note(kind: str, text: str) -> Finding:
    return Finding(kind, text, "note")


def announce(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.level != "note":
            warn(finding.text, AdequacyWarning if finding.level == "adequacy" else RegpolyWarning)
