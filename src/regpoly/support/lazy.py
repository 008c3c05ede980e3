"""A cached property that threads can compute at the same time on different objects."""

import sys
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING or sys.version_info >= (3, 12):
    lazy = cached_property
else:
    # Python 3.11's holds one lock for all instances, which would solve the folds one by one.
    class lazy(cached_property):
        def __get__(self, instance: object, owner: type | None = None) -> object:
            if instance is None:
                return self
            return instance.__dict__.setdefault(self.attrname, self.func(instance))
