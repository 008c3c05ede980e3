"""The options that do not combine. Each is refused by name, and none is dropped in silence."""

from collections.abc import Mapping

from regpoly.spec.spec import COMPLETE_ONLY, LOSS, PROGRAMME, STATING, Spec
from regpoly.support.errors import RegpolyError
from regpoly.support.limits import MAX_POINTS

_EITHER = "Leave one of them out"
_LINK = "link='log'", "link='logit'"
_REWEIGHTED = f"it is fitted by reweighted least squares. {_EITHER}"

# Some options, those that none of them combines with, and why.
_CLASHES: list[tuple[tuple[str, ...], tuple[str, ...], str]] = [
    (
        ("terms='adaptive'",),
        (*STATING, *COMPLETE_ONLY),
        f"it chooses its own terms and their penalties. {_EITHER}",
    ),
    (
        ("a list of terms",),
        (
            "degree", "log='auto'", "center='auto'", "max_degree", "max_interaction", "knots",
            "seasons",
        ),
        f"it says exactly which terms there are. {_EITHER}",
    ),
    (PROGRAMME, ("descent",), "it takes the exact solver. Leave solver out"),
    (
        LOSS,
        ("'boxcox'",),
        "its power is chosen for normal errors. Give the power, as rp.Power(0.5)",
    ),
    (("monotone",), ("mixture",), f"a share cannot change while the others stay. {_EITHER}"),
    (_LINK, ("loss='max'", "descent", "tolerance", "through"), _REWEIGHTED),
    (("noise='learnt'",), ("loss='max'", "descent", "tolerance"), _REWEIGHTED),
    (
        ("uncertainty",),
        (*LOSS, "descent", *_LINK, "noise='learnt'", "'boxcox'"),
        f"it takes the exact solver, and normal errors of the stated sizes. {_EITHER}",
    ),
    (("mixture",), ("log='auto'",), "shares have no logarithm. Name the logarithms"),
]  # fmt: skip


def check_combination(spec: Spec) -> None:
    for options, others, reason in _CLASHES:
        if (first := spec.among(options)) and (clash := spec.among(others)):
            raise RegpolyError(f"{first[0]} does not combine with {', '.join(clash)}: {reason}.")
    if isinstance(spec.knots, Mapping) and spec.structure.monotone.keys() & spec.knots.keys():
        raise RegpolyError(
            "monotone does not combine with knots: a slope's sign is not held across given knots. "
            "Without them, the default places some."
        )
    if spec.terms == "adaptive" and not spec.shortens:
        raise RegpolyError(
            f"terms='adaptive' does not combine with both max_terms and {spec.programme[0]}: it is "
            "shortened by least squares. Leave terms out, for the best of the complete ones."
        )
    if (count := len(spec.structure.through)) > MAX_POINTS:
        raise RegpolyError(f"through has {count:,} points, and the limit is {MAX_POINTS:,}.")
    is_whole_request = spec.tolerance and spec.loss == "max" and len(spec.degrees or ()) == 1
    if spec.ranged and not (is_whole_request and spec.degrees != (0,) and not spec.choose_logs):
        raise RegpolyError(
            f"finding the knots of {spec.ranged!r} takes one degree of 1 or more, loss='max' and "
            "a tolerance, and no log='auto'. Give those, or give the knots."
        )
