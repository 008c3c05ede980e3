"""One self-contained HTML page about a model, or about several."""

from regpoly.report.page import SAMPLE_ROWS, render, render_many, write_report

__all__ = ["SAMPLE_ROWS", "render", "render_many", "write_report"]
