"""Puts a benchmark's table in its place in docs/benchmarks.md."""

from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def publish(name, header, lines):
    table = "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])
    page, start, end = DOCS / "benchmarks.md", f"<!-- {name} -->", f"<!-- end of {name} -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    page.write_text(f"{before}{start}\n{table}\n{end}{rest.partition(end)[2]}", encoding="utf-8")


def as_ratio(ratio):
    """To three digits, and never with an exponent."""
    return f"{float(f'{ratio:.3g}'):,g}×"
