"""A model that knows where its training rows lie."""

from regpoly.model.model import Model
from regpoly.rows.dataset import Dataset


def with_footprint(model: Model, data: Dataset) -> Model:
    """`data` are its training rows, in its own variables and with its target's transform."""
    return model  # TRANSITIONAL
