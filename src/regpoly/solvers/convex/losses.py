"""The losses, by the names that `options.LOSSES` admits."""

from regpoly.solvers.convex.huber import Huber
from regpoly.solvers.convex.largest import Largest
from regpoly.solvers.convex.programme import Loss
from regpoly.solvers.convex.squared import Squared

LOSSES: dict[str, type[Loss]] = {"squared": Squared, "huber": Huber, "max": Largest}
