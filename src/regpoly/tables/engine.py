"""DuckDB, set up to touch nothing but the local file that it is given."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(threads: int = 1) -> "DuckDBPyConnection":
    import duckdb

    connection = duckdb.connect(
        config={
            "threads": threads,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,
            "temp_directory": "",
        }
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def only_file(path: Path) -> str:
    """A literal that names this one file, although DuckDB reads every path as a pattern."""
    return literal(re.sub(r"[*?\[]", r"[\g<0>]", str(path.absolute())))


def reason(error: Exception) -> str:
    """The first line of DuckDB's message, without its category."""
    return str(error).partition("\n")[0].split("Error: ", 1)[-1].rstrip(". ")
