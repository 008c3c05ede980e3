"""The model file: versioned JSON that is validated on reading, and runs no code."""

from regpoly.model.storage.files import decoded, encoded, read, write

__all__ = ["decoded", "encoded", "read", "write"]
