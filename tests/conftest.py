import os
import sys
from pathlib import Path

import pytest
import scipy.linalg  # noqa: F401  Its BLAS must be loaded before it can be limited.
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "agg"
# The references are small, and BLAS threads that wait for a busy core make them many times slower.
threadpool_limits(1, "blas")


@pytest.fixture(scope="session")
def data_dir():
    folder = os.environ.get("REGPOLY_DATA")
    if not folder:
        pytest.skip("set REGPOLY_DATA to the folder of reference data")
    return Path(folder)


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture
def streamed(monkeypatch):
    """No rows are kept from one pass to the next."""
    from regpoly.rows import kept, loading

    monkeypatch.setattr(loading, "MAX_KEPT_BYTES", 0)
    monkeypatch.setattr(kept, "MAX_KEPT_BYTES", 0)
    monkeypatch.setattr(kept, "MAX_SCRATCH_BYTES", 0)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    """Ends a run with why tests were skipped, after pytest's own list of them."""
    result = yield
    reasons = [str(report.longrepr) for report in terminalreporter.stats.get("skipped", [])]
    for_data = sum("REGPOLY_DATA" in reason for reason in reasons)
    if reasons:
        terminalreporter.section("why tests were skipped")
    if for_data:
        terminalreporter.line(
            f"{for_data} need public data sets that are not in this repository. To run them, set "
            "REGPOLY_DATA to the folder that docs/benchmarks.md describes. Exactness is also "
            "tested without them, in tests/solvers."
        )
    if others := len(reasons) - for_data:
        terminalreporter.line(
            f"{others} need a program, font or package that is not installed, or do not apply "
            "here. The SKIPPED lines above name each."
        )
    return result


@pytest.fixture
def steps(monkeypatch):
    """It gains an entry for each step that a convex programme takes."""
    from regpoly.solvers.convex.programme import Programme

    taken, within = [], Programme.within
    monkeypatch.setattr(Programme, "within", lambda *given: taken.append(1) or within(*given))
    return taken
