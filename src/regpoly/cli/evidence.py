"""The subcommands that say whether a saved model is adequate."""

from pathlib import Path
from typing import Annotated

from typer import Option

import regpoly
from regpoly import options
from regpoly.cli import flags
from regpoly.support.atomic import check_output
from regpoly.support.errors import warn
from regpoly.tables import ReadOptions


def anova(model_file: flags.ModelFile, json: flags.Json = False) -> None:
    """Print the analysis of variance, with lack of fit where rows repeat."""
    from regpoly.cli import summary

    model = regpoly.load(model_file)
    table = model.anova()
    rows = [row._asdict() for row in table]
    found = {"target": model.target, "anova": rows, "notes": table.notes}
    summary.show(found if json else table.text())
