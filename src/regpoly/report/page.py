"""The report. Its templates say what it shows, and in which order."""

import os
import warnings
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from regpoly.analysis.shortening import length
from regpoly.analysis.verification import Verification
from regpoly.document import choice, reading
from regpoly.document.display import within
from regpoly.document.figures import figures
from regpoly.document.spelling import capitalised, number, sentence
from regpoly.document.verdict import verdict
from regpoly.export import formula_of, mathml
from regpoly.fitted.wording import fitted_target
from regpoly.model.model import Model
from regpoly.model.models import Models
from regpoly.plots.sample import Sample, sample_of
from regpoly.plots.subjects import model_of
from regpoly.predict.inputs import is_tabular
from regpoly.report import evidence, pictures, provenance, uses
from regpoly.rows.batches import Batch
from regpoly.rows.dask_maps import is_dask
from regpoly.support.atomic import check_output, replacing
from regpoly.support.checks import require
from regpoly.support.errors import RegpolyWarning, counted
from regpoly.support.names import printable_lines
from regpoly.tables import ReadOptions, open_table

SAMPLE_ROWS = 5_000
_COPYABLE_TERMS, _TYPESET_TERMS, _SHORTER_TERMS = 2_000, 24, 10
_MOST_IN_FULL, _MOST_IN_BRIEF = 6, 12

Files = Sequence[str | os.PathLike[str]]


class Part(NamedTuple):
    """One model of a page. `suffix` keeps its ids apart from another's."""

    sample: Sample
    name: str
    suffix: str = ""
    in_full: bool = True


def write_report(
    model: Any,
    data: Any,
    path: str | os.PathLike[str],
    *,
    y: Any = None,
    verification: Verification | None = None,
) -> None:
    """Write one HTML page that says whether a model is adequate, and shows the evidence.

    Parameters
    ----------
    model : Model, Models or a fitted estimator
    data : path, data frame, mapping or array
        The rows that the pictures show, usually those of the fit, with the target among them.
    path : path
        A file that is there is replaced only on success.
    y : array or str, optional
        The target's values, if `data` holds the inputs alone; or the name of its column.
    verification : optional
        What `model.verify` gave, to show at the top of the page.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import regpoly as rp
    >>> from regpoly.report import write_report
    >>> data = {"x": [1, 2, 3, 4, 5, 6], "y": [2.1, 3.9, 6.2, 7.8, 10.1, 11.9]}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page = pathlib.Path(folder, "report.html")
    ...     write_report(rp.fit(data, "y", degree=1, alpha=0), data, page)
    ...     "No check speaks against this model" in page.read_text("utf-8")
    True
    """
    is_valid = isinstance(verification, Verification | None)
    require(is_valid, "verification", "the result of model.verify", verification)
    model = getattr(model, "model_", model)
    models = model if isinstance(model, Models) else None
    first = model_of(model) if models is None else next(iter(models.values()))
    if is_tabular(data) and not is_dask(data):
        naming = ReadOptions().naming([first.target if y is None else y], first.features)
        data = open_table(data, naming)
    files = getattr(data, "paths", ())
    check_output(Path(path), files)
    digest = provenance.RowDigest()

    def sample(level: Any, member: Model) -> Sample:
        group = (models.by, level) if models and models.by else None
        return sample_of(member, data, y, SAMPLE_ROWS, group, None if files else digest)

    if models is None:
        parts, whose = [Part(sample(None, first), first.target)], ""
    else:
        require(y is None, "y", "left out for several models, which find their own targets", y)
        parts, whose = _parts(models, sample), " by the models shown in turn"
    origin = provenance.provenance(None) + (provenance.of_files(files) or digest.facts(whose))
    page = _page(parts, models, origin, verification)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def render(model: Model, sample: Batch, *, command: str | None = None, files: Files = ()) -> str:
    """The page, given at most SAMPLE_ROWS of the rows as the model was fitted on them.

    It names the `command`, and the SHA-256 of the `files`.
    """
    origin = provenance.provenance(command) + provenance.of_files(files)
    return _page([Part(Sample(model, sample, model.info.rows), model.target)], None, origin)


def render_many(
    models: Models, samples: Callable[[str | None, str], Batch], *,
    command: str | None = None, files: Files = (),
) -> str:  # fmt: skip
    """As `render`, with a sample for each level and target."""

    def sample(level: str | None, model: Model) -> Sample:
        return Sample(model, samples(level, model.target), model.info.rows)

    origin = provenance.provenance(command) + provenance.of_files(files)
    return _page(_parts(models, sample), models, origin)


def _parts(models: Models, sample: Callable[[Any, Model], Sample]) -> list[Part]:
    """A few models get all that one would. Of more, the first few get the main things."""
    parts, in_full = [], len(models) <= _MOST_IN_FULL
    for at, (level, target, model) in enumerate(islice(models.members.entries(), _MOST_IN_BRIEF)):
        name = target if level is None else f"{target}, {models.by} = {level}"
        parts.append(Part(sample(level, Model.of(model)), name, f"-{at + 1}", in_full))
    return parts


def _equation(model: Model) -> dict[str, Any]:
    """A long model leaves room for the evidence: a shorter one is typeset, with its own error."""
    shown, note = within(model, _TYPESET_TERMS)
    if shown is not model:
        shown, note = within(model, _SHORTER_TERMS)
    return {
        "typeset": Markup(mathml(formula_of(shown))),
        "shorter": note and sentence(note.strip("()")),
        "copyable": model.equation() if length(model) <= _COPYABLE_TERMS else None,
    }


def _page(
    parts: list[Part], models: Models | None, origin: provenance.Facts,
    verification: Verification | None = None,
) -> str:  # fmt: skip
    environment = Environment(
        loader=PackageLoader("regpoly.report"), autoescape=True, undefined=StrictUndefined,
        trim_blocks=True, lstrip_blocks=True, finalize=_visible,
    )  # fmt: skip
    environment.filters |= {f.__name__: f for f in (capitalised, counted, number, sentence)}
    environment.globals |= {
        "choice": choice, "reading": reading, "evidence": evidence, "uses": uses,
        "pictures": pictures, "verdict": verdict, "figures": figures, "equation": _equation,
        "fitted_target": fitted_target,
    }  # fmt: skip
    with pictures.default_style(), warnings.catch_warnings():
        warnings.simplefilter("ignore", RegpolyWarning)  # The page says such things instead.
        template = environment.get_template("page.html")
        return template.render(parts=parts, models=models, origin=origin, verification=verification)


def _visible(value: Any) -> Any:
    """Control characters in a name would be lost in HTML, or turn the text around them."""
    return printable_lines(value) if type(value) is str else value
