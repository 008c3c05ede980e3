"""`regpoly.load`."""

import os
from typing import Any

from regpoly.model.model import Model
from regpoly.model.models import Models
from regpoly.storage.files import MODELS_FORMAT, decoded, format_of, read
from regpoly.storage.many import decoded_models


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or `regpoly fit -o` wrote, in this or any earlier release.

    The file is data alone: loading it runs no code. A damaged one is refused.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    Model or Models
        Whichever was saved.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import regpoly as rp
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "line.json")
    ...     rp.fit([0, 1, 2], [1, 3, 5], degree=1, alpha=0).save(path)
    ...     print(rp.load(path))
    y = 1 + 2*x
    """
    content = read(path)
    if format_of(content) == MODELS_FORMAT:
        return Models(decoded_models(content, str(path)))
    return Model.of(decoded(content, str(path)))
