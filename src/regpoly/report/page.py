"""The report, from its parts."""

import os
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import regpoly
from regpoly.export import mathml
from regpoly.model.inputs import is_tabular
from regpoly.model.model import Model
from regpoly.plots.sample import Sample, sample_of
from regpoly.plots.subjects import model_of
from regpoly.report import facts, pictures, uses
from regpoly.rows.batches import Batch
from regpoly.rows.dask_maps import is_dask
from regpoly.support.atomic import check_output, replacing
from regpoly.support.errors import counted
from regpoly.support.names import printable
from regpoly.tables import open_table

SAMPLE_ROWS = 5_000
_COPYABLE_TERMS, _TYPESET_CHARACTERS = 2_000, 600


def write_report(model: Any, data: Any, path: str | os.PathLike[str], *, y: Any = None) -> None:
    """Write the report on a Model or a fitted estimator.

    `data` is what the pictures show: a path, a frame or a mapping that holds the target too, or
    the inputs alone with the target in `y`.
    """
    model = model_of(model)
    if is_tabular(data) and not is_dask(data):
        data = open_table(data)
    check_output(Path(path), getattr(data, "paths", ()))
    page = _page(model, sample_of(model, data, y, SAMPLE_ROWS))
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def render(model: Model, sample: Batch) -> str:
    """The page, given at most SAMPLE_ROWS of the rows that the model was fitted on."""
    return _page(model, Sample(sample, model.info.rows))


def _page(model: Model, sample: Sample) -> str:
    return (
        _environment()
        .get_template("page.html")
        .render(
            version=regpoly.__version__,
            model=model,
            info=model.info,
            drawn=len(sample.rows),
            given=sample.total,
            typeset=_typeset(model),
            copyable=model.equation(_COPYABLE_TERMS),
            method=facts.method(model),
            rule=facts.rule(model),
            scores=facts.scores(model),
            certificate=facts.certificate(model),
            inputs=facts.inputs(model),
            degrees=facts.degrees(model),
            coefficients=uses.coefficients(model),
            extremes=uses.extremes(model),
            inverse=uses.inverse(model),
            pictures=pictures.of(model, sample.rows),
        )
    )


def _typeset(model: Model) -> Markup:
    """As many terms as leave room on the first screen for the errors and warnings."""
    fitting = (n for n in (24, 12, 8, 5) if len(model.equation(n)) <= _TYPESET_CHARACTERS)
    return Markup(mathml(model.formula, next(fitting, 3)))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("regpoly.report"), autoescape=True, undefined=StrictUndefined,
        trim_blocks=True, lstrip_blocks=True, finalize=_visible,
    )  # fmt: skip
    environment.filters |= {"counted": counted, "number": facts.number, "sentence": facts.sentence}
    return environment


def _visible(value: Any) -> Any:
    """Control characters in a name would be lost in HTML, or turn the text around them."""
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value
