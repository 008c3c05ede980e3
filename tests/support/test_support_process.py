"""The process round a fit: BLAS limits, the kernel cache, LAPACK's integers and progress."""

import ctypes
import os
import subprocess
import sys
import threading
import time

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import regpoly as rp
from regpoly.support import lapack, progress
from regpoly.support.parallel import linear_algebra
from regpoly.support.status import showing


def blas_threads():
    """Leaves out builds without threads, such as the one that cvxpy's solvers bring."""
    found = [lib for lib in threadpool_info() if lib["user_api"] == "blas"]
    return {lib["num_threads"] for lib in found if lib.get("threading_layer") != "disabled"}


def test_overlapping_fits_give_the_blas_threads_back():
    entered, may_leave, seen = threading.Event(), threading.Event(), []

    def second():
        with linear_algebra(1):
            entered.set()
            may_leave.wait(30)
            seen.append(blas_threads())

    with linear_algebra(1):
        pass  # Loads SciPy's BLAS, so that the limit below reaches it.
    with threadpool_limits(3, "blas"):
        thread = threading.Thread(target=second)
        with linear_algebra(1):
            thread.start()
            entered.wait(30)
        may_leave.set()
        thread.join()
        assert seen == [{1}] and blas_threads() == {3}


KERNEL = """
from parts import SHIFT, twice
from regpoly.support import progress
from regpoly.support.compiled import FLOAT, kernel

class Loud(progress.Listener):
    compiled = False
    def compiling(self):
        self.compiled = True

progress.listener = Loud()

@kernel(FLOAT)
def work(x):
    return twice(x) + SHIFT

print(work(1.0), progress.listener.compiled)
"""
PARTS = """
from numba.extending import intrinsic
from regpoly.support.compiled import helper
SHIFT, WRITTEN = {}, {}

def written(context, builder, signature, arguments):
    return builder.fadd(arguments[0], arguments[0].type(WRITTEN))

@intrinsic
def plus(_, x):
    return x(x), written

def adding(enclosed):
    return helper(lambda x: x + enclosed)

added = adding({})

@helper
def twice(x):
    return added(plus({} * x))
"""


def test_a_stale_or_damaged_kernel_is_compiled_again(tmp_path):
    def run(shift, factor, written=0, enclosed=0):
        (tmp_path / "parts.py").write_text(PARTS.format(shift, written, enclosed, factor))
        line = [sys.executable, "-B", "-c", "import main"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.stdout.strip() + done.stderr

    (tmp_path / "main.py").write_text(KERNEL)
    assert run(0, 2) == "2.0 True"
    assert run(0, 3) == "3.0 True"
    assert run(0, 3, written=100) == "103.0 True"
    assert run(0, 3, enclosed=200) == "203.0 True"
    assert run(10, 3) == "13.0 True"
    for code in tmp_path.rglob("*.nbc"):
        content = bytearray(code.read_bytes())
        content[300:340] = bytes(range(40))
        code.write_bytes(content)
    assert run(10, 3) == "13.0 True"
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")
    assert run(10, 3) == "13.0 True"
    assert run(10, 3) == "13.0 False"


@pytest.mark.parametrize(("wide", "size"), [(False, 4), (True, 8)])
def test_the_width_of_lapacks_integers_is_read_not_assumed(monkeypatch, wide, size):
    built = {"Build Dependencies": {"blas": {"cython blas ilp64": wide}}}
    monkeypatch.setattr("scipy.show_config", lambda _: built)
    assert ctypes.sizeof(lapack._integer.__wrapped__()) == size


class Notebook:
    __module__ = "ipykernel.iostream"
    text = ""

    def write(self, text):
        self.text += text

    def flush(self):
        pass


def test_progress_is_one_line_in_a_notebook(monkeypatch):
    monkeypatch.setattr(sys, "stderr", cell := Notebook())
    with showing(True):
        progress.listener.stage("Reading", 1000)
        progress.advance(250)
        deadline = time.monotonic() + 30
        while "250 of 1,000 rows" not in cell.text and time.monotonic() < deadline:
            time.sleep(0.01)
    assert "\rReading: 250 of 1,000 rows" in cell.text
    assert cell.text.count("\n") == 1 and cell.text.rpartition("\r")[2].startswith("Fitted in")
    assert not progress.is_heard()


def test_no_progress_unless_asked(capsys):
    with showing(False):
        assert not progress.is_heard()
    assert not capsys.readouterr().err
    with pytest.raises(rp.RegpolyError, match="progress must be True or False"), showing("yes"):
        pass
