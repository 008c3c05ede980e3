"""The models of several targets on the same inputs, each from all the rows that it has."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from regpoly.fitting.assembly import Trained
from regpoly.fitting.pipeline import fit_targets, without_targets
from regpoly.rows.dataset import Dataset
from regpoly.rows.inputs import surveyed
from regpoly.rows.loading import load_surveyed
from regpoly.rows.opening import labelled
from regpoly.rows.request import ColumnChoices
from regpoly.rows.roles import Roles
from regpoly.rows.streams import Source
from regpoly.rows.survey import Survey
from regpoly.spec import Spec
from regpoly.support.errors import RegpolyError
from regpoly.tables import ReadOptions


@dataclass(frozen=True)
class Request:
    roles: Roles
    choices: ColumnChoices
    spec: Spec
    named: bool
    reading: ReadOptions

    def of(self, targets: Sequence[str]) -> "Request":
        """For some of its targets."""
        others = [name for name in self.roles.targets if name not in targets]
        if not others:
            return self
        unread = set(others) - {self.roles.weighting.input if self.roles.weighting else None}
        kinds = {name: kind for name, kind in self.roles.kinds.items() if name not in unread}
        roles = replace(self.roles, targets=tuple(targets), kinds=kinds)
        return replace(self, roles=roles, spec=without_targets(self.spec, others))

    def dataset(self, source: Source, found: Survey | None = None) -> Dataset:
        """`found` is a look at the source for these very targets, if one has been taken."""
        found = found or surveyed(source, self.roles)
        data = load_surveyed(source, self.roles, found, self.choices)
        return labelled(data, self.named, self.reading)


def fitted_targets(
    source: Source, request: Request, found: Survey | None = None
) -> dict[str, Trained | str]:
    """For each target its fit, or the reason that it has none."""
    targets = request.roles.targets
    try:
        found = found or surveyed(source, request.roles)
        if len(targets) == 1 or found.missing.keys().isdisjoint(targets):
            fits = fit_targets(request.dataset(source, found), request.spec)
            return dict(zip(targets, fits, strict=True))
        # Those without gaps share their rows, and so their summaries.
        whole = [name for name in targets if name not in found.missing]
        sets = [whole] * bool(whole) + [[name] for name in targets if name not in whole]
    except RegpolyError as error:
        if len(targets) == 1:
            return {targets[0]: str(error)}
        sets = [[name] for name in targets]
    results = {
        t: result for some in sets for t, result in fitted_targets(source, request.of(some)).items()
    }
    return {target: results[target] for target in targets}
