"""The subcommands, gathered."""

from typing import Annotated

import typer

from regpoly import __version__
from regpoly.cli import evidence, fit, solve, use

app = typer.Typer(
    help="Regularised polynomial regression: from a table to an equation you can read and ship.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"regpoly {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


_using = app.command(rich_help_panel="Fit and use")
_examining = app.command(rich_help_panel="Examine a model")

_using(fit.fit)
_using(use.predict)
_using(use.export)
# So that a negative y is a value, and not an unknown flag.
app.command(rich_help_panel="Fit and use", context_settings={"ignore_unknown_options": True})(
    solve.invert
)
_using(solve.optimize)
app.command("next", rich_help_panel="Fit and use")(solve.next_runs)
_examining(use.show)
_examining(evidence.anova)
_examining(evidence.residuals)
_examining(use.sensitivity)
_examining(use.score)
_examining(evidence.verify)
_examining(solve.limits)
