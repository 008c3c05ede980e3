"""Whole tables as plain lists, for tests to compare."""

from regpoly.tables import ReadOptions, open_table
from regpoly.tables.table import Labels


def contents(table, kinds=None):
    """Each column as a plain list, with None for what is missing."""
    kinds = kinds or {name: table.kind(name) for name in table.names}
    columns, seen = {name: [] for name in kinds}, 0
    for chunk in table.chunks(kinds):
        assert chunk.start == seen
        seen += chunk.rows
        for name, values in chunk.columns.items():
            if isinstance(values, Labels):
                columns[name] += [values.levels[at] if at >= 0 else None for at in values.codes]
            else:
                columns[name] += [value if value == value else None for value in values.tolist()]
            assert len(columns[name]) == seen
    return columns


def opened(data, *names, **options):
    """As for a fit whose target is the first of the names."""
    return open_table(data, ReadOptions(**options).naming(names[:1], names[1:]))


def read(data, *names, **options):
    return contents(opened(data, *names, **options))
