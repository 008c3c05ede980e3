"""What the command prints about a model, and a notebook shows."""

from regpoly.document.content import summary, summary_of_many

__all__ = ["summary", "summary_of_many"]
