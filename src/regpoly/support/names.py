"""Users' names and text: matching them, and showing them safely."""

from collections.abc import Sequence

from regpoly.support.errors import RegpolyError, listed


def find_name(name: str, names: Sequence[str], owner: str) -> str:
    """The owner's spelling of a name, which may differ in case or surrounding spaces."""
    if name in names:
        return name
    wanted = str(name).strip().casefold()
    matches = [name for name in names if name.strip().casefold() == wanted]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise RegpolyError(
            f"{name!r} could mean any of {listed(matches)} in {owner}. Spell it exactly."
        )
    raise RegpolyError(f"{owner} has no column {name!r}. Its columns are {listed(names, 30)}.")


def unique_names(names: Sequence[str]) -> tuple[str, ...]:
    """Keep the first of each name, and call its repeats name_2, name_3 and so on."""
    taken, counts, unique = set(names), dict[str, int](), []
    for name in names:
        spelled = name
        while name in counts and spelled in taken:
            counts[name] += 1
            spelled = f"{name}_{counts[name]}"
        counts.setdefault(name, 1)
        taken.add(spelled)
        unique.append(spelled)
    return tuple(unique)


def printable(text: str) -> str:
    """`text` with control characters, and any others that do not show, as escapes."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(name: str) -> str:
    return name if name.isidentifier() and name.isprintable() else backticked(name)


def backticked(text: str) -> str:
    return "`" + printable(text.replace("\\", "\\\\").replace("`", "\\`")) + "`"


def printable_lines(text: str) -> str:
    """Names and cells are the user's text, and must not act as a terminal's control codes."""
    return "\n".join(map(printable, text.split("\n")))
