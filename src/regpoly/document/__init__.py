"""The facts about a model: as a summary in text or HTML, as a record for JSON, or for a report."""

from regpoly.document.content import summary, summary_of_many
from regpoly.document.record import record, record_of_many

__all__ = ["record", "record_of_many", "summary", "summary_of_many"]
