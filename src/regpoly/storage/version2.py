"""Version 2 of the model file, and the way to it from version 1. Once released, it is fixed."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from regpoly.storage import version1
from regpoly.storage.version1 import Candidate, History, NotNegative, Polynomial, Uncertainty

Ends = tuple[float, float]
Texts = tuple[str, ...]


class Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Power(Part, frozen=True):
    power: float
    shift: float


class Number(Part, frozen=True, tag="number"):
    name: str
    low: float
    high: float
    transform: Power | None = None
    held: Ends | None = None
    fill: float | None = None
    duration: bool = False


class Date(Part, frozen=True, tag="date"):
    name: str
    low: float
    high: float
    origin: str
    unit: Literal["days", "hours", "minutes", "seconds"]
    format: str | None = None
    held: Ends | None = None
    fill: float | None = None


class Factor(Part, frozen=True, tag="factor"):
    name: str
    levels: Texts
    baseline: bool = True
    shares: tuple[float, ...] = ()
    unknown: Literal["error", "average", "nan"] = "error"
    fill: str | None = None


class Weighting(Part, frozen=True):
    input: str
    power: float


class Reading(Part, frozen=True):
    source: str
    named: bool = True
    dropped_rows: int = 0
    zero_weight_rows: int = 0
    weights: str | None = None
    groups: str | None = None
    notes: Texts = ()
    weighting: Weighting | None = None
    equal_weights: bool = False
    na_values: Texts | None = None


class Certificate(Part, frozen=True):
    optimal: bool
    gap: float
    tolerance: float
    violation: float = 0.0


class Search(Part, frozen=True):
    folds: int
    description: str
    rule: str
    chosen: Candidate
    candidates: tuple[Candidate, ...]
    notes: Texts = ()
    picks: tuple[Candidate, ...] = ()


class Repeats(Part, frozen=True):
    freedom: Annotated[int, Meta(gt=0)]
    pure_error: NotNegative
    lack_of_fit: NotNegative
    identical: Annotated[int, Meta(ge=0)]


class Adequacy(Part, frozen=True):
    residual_squares: NotNegative
    total_squares: NotNegative
    mean: float
    max_error: NotNegative
    max_error_row: str
    adjusted_r_squared: float | None
    press: NotNegative | None
    predicted_r_squared: float | None
    sampled: bool
    repeats: Repeats | None
    too_many_settings: bool
    symptoms: Texts | None = None
    warnings: Texts = ()


class Outline(Part, frozen=True):
    rows: int
    watched: tuple[int, ...]
    ranges: bytes
    slabs: bytes
    gaps: tuple[tuple[int, int, int], ...]
    correlation: float


class Footprint(Part, frozen=True):
    rows: int
    degrees: tuple[int, ...]
    marginals: bytes
    outline: Outline | None
    leverage: float
    total: float | None = None


class Penalty(Part, frozen=True):
    size: int
    places: bytes
    values: bytes


class Front(Part, frozen=True):
    steps: tuple[tuple[int, float], ...] = ()
    train_rmse: tuple[float, ...] = ()
    penalty: Penalty | None = None
    error: float | None = None


class Discounted(Part, frozen=True):
    threshold: float
    count: int
    rows: tuple[int, ...]
    residuals: tuple[float, ...]
    weights: tuple[float, ...]
    places: Texts = ()


class Info(Part, frozen=True):
    rows: int
    reading: Reading
    degree: int
    penalty: str
    alpha: float
    l1_ratio: float
    center: bool
    standardize: bool
    fit_intercept: bool
    refit: bool
    solver: str
    route: str
    terms: int
    train_rmse: float
    cv_rmse: float | None
    r_squared: float
    residual_sd: float | None
    target_mean: float
    target_deviation: float
    certificate: Certificate
    search: Search | None
    history: History | None
    warnings: Texts
    notes: Texts = ()
    term_source: str = "complete"
    loss: str = "squared"
    chosen_least_squares: bool = False
    blocks: Texts = ()
    mixture: Texts = ()
    constraints: Texts = ()
    huber: Discounted | None = None
    adequacy: Adequacy | None = None
    footprint: Footprint | None = None
    shorter: Front | None = None


class File(Part, frozen=True):
    format: str
    version: int
    target: str
    target_transform: Power | None
    columns: tuple[Number | Date | Factor, ...]
    polynomial: Polynomial
    info: Info
    uncertainty: Uncertainty


def upgraded(file: version1.File) -> File:
    """A logarithm becomes a transform. All else that is new has a default."""
    content = msgspec.to_builtins(file) | {"version": 2, "target_transform": None}
    for column in content["columns"]:
        if column.pop("log", False):
            column["transform"] = {"power": 0.0, "shift": 0.0}
    return msgspec.convert(content, File)
