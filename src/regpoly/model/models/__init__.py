"""Many models held as one: of several targets, of the groups in a table, or of both."""

from regpoly.model.models.models import Models

__all__ = ["Models"]
