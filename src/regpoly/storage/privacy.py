"""A model file is passed on, and the folders that its data lay in are no part of the model."""

import os
import re
from collections.abc import Callable, Iterable

from msgspec import structs

from regpoly.fitted.info import Info
from regpoly.rows.dataset import Reading
from regpoly.solvers.fit import Discounted


def folder_remover(readings: Iterable[Reading]) -> Callable[[str], str]:
    """It leaves only the name of each of these data's files, wherever a text has its path."""
    folders = {f for read in readings for f in (*read.folders, os.path.dirname(read.source))} - {""}
    longest_first = "|".join(map(re.escape, sorted(folders, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(rf"""(?<![^\s'"(])(?:\.[/\\])*(?:{longest_first})[/\\]+""")
    return lambda text: pattern.sub("", text)


def without_folders(info: Info) -> Info:
    read, adequacy, bare = info.reading, info.adequacy, folder_remover([info.reading])

    def placed(rows: Discounted | None) -> Discounted | None:
        return rows and structs.replace(rows, places=tuple(map(bare, rows.places)))

    given = os.path.normpath(os.path.expanduser(read.source.partition(" and ")[0])) + os.sep
    is_folder = any((folder + os.sep).startswith(given) for folder in read.folders)
    source = "a folder" if is_folder else bare(read.source)
    return structs.replace(
        info,
        reading=structs.replace(
            read, source=source, notes=tuple(map(bare, read.notes)), folders=()
        ),
        findings=tuple(structs.replace(said, text=bare(said.text)) for said in info.findings),
        adequacy=adequacy and structs.replace(adequacy, max_error_row=bare(adequacy.max_error_row)),
        huber=placed(info.huber),
        wild=placed(info.wild),
    )
