"""The report, from its parts."""

import os
import warnings
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from regpoly.analysis.verification import Verification
from regpoly.document import choice
from regpoly.document.display import within
from regpoly.document.figures import figures
from regpoly.export import formula_of, mathml
from regpoly.fitted.wording import fitted_target
from regpoly.model.model import Model
from regpoly.model.models import Models
from regpoly.plots.sample import Sample, sample_of
from regpoly.plots.subjects import model_of
from regpoly.predict.inputs import is_tabular
from regpoly.report import evidence, facts, pictures, provenance, uses
from regpoly.report.grid import Grid, number, sentence
from regpoly.report.verdict import verdict
from regpoly.rows.batches import Batch
from regpoly.rows.dask_maps import is_dask
from regpoly.support.atomic import check_output, replacing
from regpoly.support.checks import require
from regpoly.support.errors import RegpolyWarning, counted
from regpoly.support.names import printable
from regpoly.tables import ReadOptions, open_table

SAMPLE_ROWS = 5_000
_COPYABLE_TERMS, _TYPESET_TERMS, _SHORTER_TERMS = 2_000, 24, 10
_MOST_IN_FULL, _MOST_IN_BRIEF, _MOST_LISTED = 6, 12, 500

Files = Sequence[str | os.PathLike[str]]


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
    if is_tabular(data) and not is_dask(data):
        data = open_table(data, _reading(getattr(model, "model_", model), y))
    files = getattr(data, "paths", ())
    check_output(Path(path), files)
    digest = provenance.RowDigest()

    def sample(own: Model, group: tuple[str, str] | None = None) -> Sample:
        return sample_of(own, data, y, SAMPLE_ROWS, group, None if files else digest)

    model = getattr(model, "model_", model)
    if isinstance(model, Models):
        require(y is None, "y", "left out for several models, which find their own targets", y)
        by = model.by
        parts = _many(model, lambda level, own: sample(own, (by, level) if by else None))
    else:
        parts = _one(sample(model_of(model)))
    if verification is not None:
        parts |= {"verification": verification, "readings": evidence.verified(verification)}
    whose = " by the models shown in turn" * isinstance(model, Models)
    page = _page(parts, None, provenance.of_files(files) or digest.facts(whose))
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _reading(model: Any, y: Any) -> ReadOptions:
    first = next(iter(model.values())) if isinstance(model, Models) else model_of(model)
    return ReadOptions().naming([first.target if y is None else y], first.features)


def render(model: Model, sample: Batch, *, command: str | None = None, files: Files = ()) -> str:
    """The page, given at most SAMPLE_ROWS of the rows as the model was fitted on them.

    It names the `command`, and the SHA-256 of the `files`.
    """
    return _page(_one(Sample.of_training(model, sample)), command, provenance.of_files(files))


def render_many(
    models: Models, samples: Callable[[str | None, str], Batch], *,
    command: str | None = None, files: Files = (),
) -> str:  # fmt: skip
    """As `render`, with a sample for each level and target."""
    parts = _many(models, lambda level, own: Sample.of_training(own, samples(level, own.target)))
    return _page(parts, command, provenance.of_files(files))


def _one(sample: Sample) -> dict[str, Any]:
    return {"title": sample.model.target, "models": None, "parts": [_part(sample, "", True)]}


def _many(models: Models, sample: Callable[[Any, Model], Sample]) -> dict[str, Any]:
    """A few models get all that one would. Of more, the first few get the main things."""
    in_full = len(models) <= _MOST_IN_FULL
    parts = []
    for at, (level, target, model) in enumerate(
        islice(models.members.entries(), _MOST_IN_BRIEF), 1
    ):
        name = target if level is None else f"{target}, {models.by} = {level}"
        parts.append(_part(sample(level, Model.of(model)), f"-{at}", in_full) | {"name": name})
    failures = [
        [", ".join(key) if isinstance(key, tuple) else key, sentence(why)]
        for key, why in models.failures.items()
    ]
    return {
        "title": ", ".join(models.targets) + f" by {models.by}" * (models.by is not None),
        "models": models,
        "parts": parts,
        "overview": Grid.of(models.overview(), _MOST_LISTED),
        "failures": Grid(["model", "why"], failures, numeric=False).cut(_MOST_LISTED),
    }


def _part(sample: Sample, suffix: str, in_full: bool) -> dict[str, Any]:
    """What the template shows of one model. `suffix` keeps its ids apart from another's."""
    model = sample.model
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RegpolyWarning)  # The page says such things instead.
        in_view = sample.in_view()
        effects = uses.effects(model) if in_full else None
        main = {
            "model": model, "suffix": suffix, "in_full": in_full, "drawn": len(sample),
            "given": sample.total, "verdict": verdict(model), "method": facts.method(model),
            "fitted_target": fitted_target(model), "off_scale": in_view.off_scale,
            "scores": [own for own in figures(model) if own.meaning],
            "coefficients": evidence.coefficients(model),
            "pictures": pictures.of(in_view, effects, suffix, in_full), **_equation(model),
        }  # fmt: skip
        return main | (_details(sample, effects) if in_full else {})


def _details(sample: Sample, effects: Any) -> dict[str, Any]:
    model = sample.model
    return {
        "anova": evidence.anova(model),
        "discounted": evidence.discounted(model),
        "points": evidence.points(sample),
        "effects": effects,
        "rule": choice.rule(model),
        "learnt": choice.parts(model),
        "certificate": facts.certificate(model),
        "inputs": facts.inputs(model),
        "choices": facts.choices(model),
        "extremes": uses.extremes(model),
        "stationary": uses.stationary(model),
        "inverse": uses.inverse(model),
        "limits": uses.limits(model),
    }


def _equation(model: Model) -> dict[str, Any]:
    """A long model leaves room for the evidence: a shorter one is typeset, with its own error."""
    shown, note = within(model, _TYPESET_TERMS)
    if shown is not model:
        shown, note = within(model, _SHORTER_TERMS)
    is_copyable = (model.polynomial.coef[1:] != 0).sum() <= _COPYABLE_TERMS
    return {
        "typeset": Markup(mathml(formula_of(shown))),
        "shorter": note and sentence(note.strip("()")).removesuffix(".") + ".",
        "copyable": model.equation() if is_copyable else None,
    }


def _page(parts: dict[str, Any], command: str | None, digests: provenance.Facts) -> str:
    environment = Environment(
        loader=PackageLoader("regpoly.report"), autoescape=True, undefined=StrictUndefined,
        trim_blocks=True, lstrip_blocks=True, finalize=_visible,
    )  # fmt: skip
    environment.filters |= {"counted": counted, "number": number, "sentence": sentence}
    origin = provenance.provenance(command) + digests
    return environment.get_template("page.html").render(
        {"verification": None} | parts, provenance=origin
    )


def _visible(value: Any) -> Any:
    """Control characters in a name would be lost in HTML, or turn the text around them."""
    return "\n".join(map(printable, value.split("\n"))) if type(value) is str else value
