"""Version 1 of the model file. It is released, so nothing here may change."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Monomial = Annotated[list[Annotated[int, Meta(ge=0, lt=2**31)]], Meta(max_length=100)]
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]


class Part(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Number(Part, frozen=True, tag="number"):
    name: str
    low: float
    high: float
    log: bool = False


class Date(Part, frozen=True, tag="date"):
    name: str
    low: float
    high: float
    origin: str
    unit: Literal["days", "hours", "minutes", "seconds"]
    format: str | None = None


class Factor(Part, frozen=True, tag="factor"):
    name: str
    levels: tuple[str, ...]


class Polynomial(Part, frozen=True):
    centre: list[float]
    scale: list[float]
    terms: list[Monomial]
    coefficients: list[float]
    corrections: list[float]


class Spread(Part, frozen=True):
    terms: list[Monomial]
    mean: list[float]
    deviation: list[Positive]
    factor: bytes


class Uncertainty(Part, frozen=True):
    exact: bool
    sigma: NotNegative | None
    freedom: NotNegative
    weight: Positive
    typical_leverage: NotNegative
    spread: Spread | None


class Reading(Part, frozen=True):
    source: str
    named: bool = True
    dropped_rows: int = 0
    zero_weight_rows: int = 0
    weights: str | None = None
    groups: str | None = None
    notes: tuple[str, ...] = ()


class Certificate(Part, frozen=True):
    optimal: bool
    gap: float
    tolerance: float


class Candidate(Part, frozen=True, array_like=True):
    degree: int
    penalty: str
    alpha: float
    center: bool
    max_terms: int | None
    mean_mse: float = 0.0
    se_mse: float = 0.0
    certified: bool = True
    determined: bool = True


class Search(Part, frozen=True):
    folds: int
    description: str
    rule: str
    chosen: Candidate
    candidates: tuple[Candidate, ...]
    notes: tuple[str, ...] = ()


class History(Part, frozen=True):
    learning_rate: float
    converged: bool
    iterations: tuple[int, ...]
    costs: tuple[float, ...]
    packed_coefficients: bytes
    packed_monomials: bytes
    centre: tuple[float, ...]
    scale: tuple[float, ...]
    offset: bytes
    gain: bytes
    root: bytes
    l1: float
    l2: float


class Info(Part, frozen=True, kw_only=True):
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
    warnings: tuple[str, ...]


class File(Part, frozen=True):
    format: str
    version: int
    target: str
    columns: tuple[Number | Date | Factor, ...]
    polynomial: Polynomial
    info: Info
    uncertainty: Uncertainty
