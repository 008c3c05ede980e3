"""regpoly beside its peers, each in a process of its own. Writes a table and a chart to docs/."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from contestants import CASES
from machine import environment
from matplotlib.figure import Figure
from problems import excesses
from results import DOCS, as_ratio, publish

OPTIONAL = ("adelie", "skglm", "celer")


def is_installed(name, python):
    if name == "glmnet":
        line = ["Rscript", "-e", "library(glmnet)"]
    elif name in OPTIONAL:
        line = [python, "-c", f"import {name}"]
    else:
        return True
    return shutil.which(line[0]) and not subprocess.run(line, capture_output=True).returncode


def measured(key, name, python, limit, instructions="host"):
    """The contestant's results, or a few words on why there are none."""
    if not is_installed(name, python):
        return "not installed"
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.npz")
        line = [python, Path(__file__).with_name("measure.py"), key, name, result]
        settings = environment(instructions) | {"TMPDIR": folder}
        with subprocess.Popen(line, start_new_session=True, env=settings) as process:
            try:
                process.wait(limit)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return f"over {limit:g} s"
        return dict(np.load(result)) if result.exists() else "failed"


def lines_for(case, results, lead_with_avx2):
    done = {name: own for name, own in results.items() if isinstance(own, dict)}
    excess = {}
    if case.objective:
        (x, y), (degree, alphas_of, l1_ratio) = case.data(), case.objective
        answers = {name: own["answer"] for name, own in done.items()}
        excess = excesses(x, y, degree, alphas_of(x, y), l1_ratio, answers)
    for place, (name, own) in enumerate(results.items()):
        if own == "not installed":
            continue
        if name not in done:
            yield ["", name, own, "", "", "", ""]
            continue
        ratio = own["seconds"] / done["regpoly"]["seconds"]
        yield [
            "" if place else case.title,
            name,
            f"{own['seconds']:.3g} s",
            "" if np.isnan(own["memory"]) else f"{own['memory']:,.0f} MB",
            {None: "", np.inf: "stopped early"}.get(excess.get(name), f"{excess.get(name, 0):.0e}"),
            as_ratio(ratio) if place else "",
            as_ratio(lead_with_avx2) if place == 1 else "",
        ]


def draw(everything):
    bars = [
        (f"{CASES[key].title}  |  {name}", own["seconds"] / results["regpoly"]["seconds"])
        for key, results in everything.items()
        for name, own in list(results.items())[1:]
        if isinstance(own, dict)
    ][::-1]
    labels, ratios = zip(*bars, strict=True)
    figure = Figure(figsize=(9, 1 + 0.3 * len(bars)), layout="constrained")
    ax = figure.subplots()
    colours = ["#0072B2" if ratio >= 1 else "#D55E00" for ratio in ratios]
    drawn = ax.barh(labels, np.array(ratios) - 1, left=1, color=colours)
    ax.bar_label(drawn, [as_ratio(ratio) for ratio in ratios], padding=3)
    ax.set(xscale="log", xlim=(min(*ratios, 1) / 10, 10 * max(ratios)))
    ax.set_xlabel("the peer's time ÷ regpoly's")
    ax.axvline(1, color="black", linewidth=0.8)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "benchmark.png", dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"only print these, of: {', '.join(CASES)}")
    parser.add_argument("--python", action="append", default=[], metavar="PEER=PATH")
    parser.add_argument("--limit", type=float, default=120, help="seconds for an optional peer")
    arguments = parser.parse_args()
    pythons = dict(pair.split("=", 1) for pair in arguments.python)
    everything, lines = {}, []
    for key in arguments.cases or CASES:
        everything[key] = {
            name: measured(
                key, name, pythons.get(name, sys.executable), arguments.limit if place > 1 else 900
            )
            for place, name in enumerate(CASES[key].contestants)
        }
        ours, theirs = (
            measured(key, name, sys.executable, 900, "avx2")["seconds"]
            for name in list(CASES[key].contestants)[:2]
        )
        for line in lines_for(CASES[key], everything[key], theirs / ours):
            lines.append(line)
            print(*line, sep=" | ", flush=True)
    if not arguments.cases:
        publish(
            "speed",
            ["work", "by", "time", "memory", "excess", "regpoly's lead", "with AVX2"],
            lines,
        )
        draw(everything)


if __name__ == "__main__":
    main()
