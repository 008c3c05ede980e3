"""The files of a folder that hold its table."""

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from regpoly.support.errors import RegpolyError, listed

_TABLE_NAME = re.compile(r"(?is).+\.(?:[ct]sv(?:\.(?:gz|bz2|zst|xz))?|parquet|pq|parq)")
_REMEDY = "Read the table with its own library, and pass the data frame or save it as Parquet."


def files_in(folder: str) -> tuple[list[str], list[str]]:
    """The tables in a folder, or else in its subfolders, and notes on the rest."""
    root = Path(folder)
    for pattern in ("*", "**/*"):
        entries = sorted(
            path
            for path in root.glob(pattern)
            if not any(part.startswith((".", "_")) for part in path.relative_to(root).parts)
        )
        named = {p for p in entries if _TABLE_NAME.fullmatch(p.name) and not p.is_dir()}
        # Beside runs.csv, runs.csv.gz holds the same rows.
        if tables := _current(sorted(path for path in named if path.with_suffix("") not in named)):
            used = {*tables, *(parent for path in tables for parent in path.parents)}
            others = [str(path.relative_to(root)) for path in entries if path not in used]
            notes = [f"Passed over {listed(others, 5)} in {folder}."] if others else []
            return list(map(str, tables)), notes
    raise RegpolyError(
        f"the folder {folder} holds no .csv, .tsv or .parquet file. Name the files themselves."
    )


def keys_above(path: Path) -> dict[str, str]:
    """The value of each `key=value` folder above a file."""
    pairs = (map(unquote, part.split("=", 1)) for part in path.parent.parts if "=" in part)
    return {key: value.replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}


def _current(files: list[Path]) -> list[Path]:
    """Tables with a history keep the files of deleted rows beside the others."""
    for folder in {parent for path in files for parent in path.resolve().parents}:
        if (folder / ".hoodie").is_dir() or any(folder.glob("metadata/*.metadata.json")):
            raise RegpolyError(f"Iceberg or Hudi keeps deleted rows in {folder}. {_REMEDY}")
        if (folder / "_delta_log").is_dir():
            live = _delta_files(folder)
            files = [p for p in files if p.resolve() in live or folder not in p.resolve().parents]
    return files


def _delta_files(folder: Path) -> set[Path]:
    """Replay the log from its last checkpoint. Delta's own library is too large to require."""
    from pyarrow.parquet import read_table

    log, live = folder / "_delta_log", dict[Path, Any]()
    try:
        saved = sorted(log.glob("*.checkpoint.*parquet"))
        version = int(saved[-1].name[:20]) if saved else -1
        parts = (read_table(path) for path in saved if int(path.name[:20]) == version)
        actions = [action for part in parts for action in part.to_pylist()]
        for path in sorted(p for p in log.glob("[0-9]" * 20 + ".json") if int(p.stem) > version):
            if int(path.stem) != (version := version + 1):
                raise ValueError(f"version {version} is missing")
            commit = map(json.loads, filter(str.strip, path.read_text("utf-8").split("\n")))
            actions += sorted(commit, key=lambda action: "add" in action)
        for action in actions:
            if entry := action.get("add") or action.get("remove"):
                live[(folder / unquote(entry["path"])).resolve()] = action.get("add")
            settings = dict((action.get("metaData") or {}).get("configuration") or {})
            if action.get("sidecar") or settings.get("delta.columnMapping.mode", "none") != "none":
                raise ValueError("it maps columns or has sidecar files")
        if any(e and (e.get("deletionVector") or not path.exists()) for path, e in live.items()):
            raise ValueError("it marks rows as deleted, or lists files that are not there")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise RegpolyError(f"cannot read the Delta log of {folder}: {error}. {_REMEDY}") from error
    return {path for path, entry in live.items() if entry}
