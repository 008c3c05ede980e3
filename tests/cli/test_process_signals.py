"""How the command ends when something outside it says so."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from truth import command

import regpoly as rp

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and pipes")
REGPOLY = [sys.executable, "-m", "regpoly"]


@pytest.fixture
def folder(tmp_path):
    x = np.linspace(0, 1, 20)
    rp.fit({"x": x, "y": 2 * x}, "y", degree=1, alpha=0).save(tmp_path / "m.json")
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{i / 5e4},{i}\n" for i in range(50_000)))
    return tmp_path


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_leaves_no_scratch_file(folder, name):
    number, scratch = getattr(signal, name), folder / "scratch"
    scratch.mkdir()
    with subprocess.Popen(
        [*REGPOLY, "predict", "m.json", "-", "-o", "o.parquet"], cwd=folder,
        env=os.environ | {"TMPDIR": str(scratch)}, stdin=subprocess.PIPE, stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:  # fmt: skip
        # The pipe takes this much only once the command is copying it to a scratch file.
        process.stdin.write((folder / "t.csv").read_bytes())
        process.stdin.flush()
        assert os.listdir(scratch)
        process.send_signal(number)
        while process.poll() is None:
            time.sleep(0.02)
        assert process.stderr.read().endswith(b"interrupted.\n")
    assert process.returncode == 128 + number and not os.listdir(scratch)
    assert sorted(os.listdir(folder)) == ["m.json", "scratch", "t.csv"]


@pytest.mark.parametrize("line", ["predict m.json t.csv", "show m.json"])
def test_a_closed_pipe_exits_with_141(folder, line):
    read, write = os.pipe()
    os.close(read)
    run = subprocess.run(
        [*REGPOLY, *line.split()], cwd=folder, stdout=write, stderr=subprocess.PIPE
    )
    os.close(write)
    assert run.returncode == 141 and b"rror" not in run.stderr


def test_standard_input_is_never_overwritten(folder):
    before = (folder / "t.csv").read_bytes()
    with open(folder / "t.csv") as source:
        run = command("fit", "-", "--target", "y", "-o", "t.csv", cwd=folder, stdin=source)
    assert run.returncode == 1 and "would be overwritten" in run.stderr
    assert (folder / "t.csv").read_bytes() == before
