"""The command as a process: errors, warnings, exit statuses and signals."""

import atexit
import gc
import os
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor, wait
from typing import NoReturn

from regpoly.cli.commands import app
from regpoly.support import progress
from regpoly.support.atomic import discard_unfinished
from regpoly.support.errors import RegpolyError, RegpolyWarning
from regpoly.support.status import REFRESH_SECONDS, Status

_SIGNALLED, _CLOSED_PIPE = 128, 141


def main() -> NoReturn:
    """The work runs on another thread, so that this one hears Ctrl-C even inside LAPACK."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    status = progress.listener = Status()
    warnings.simplefilter("always", RegpolyWarning)
    warnings.showwarning = lambda message, *_: status.say(f"warning: {message}")
    # Full collections find nothing among the imports, and would take 50 ms of a small fit.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    received = _catch_signals()
    outcome = ThreadPoolExecutor(1).submit(_exit_status, status)
    while not wait([outcome], REFRESH_SECONDS).done and not received:
        status.refresh()
    if received:
        status.say("interrupted.")
        _leave_now(_SIGNALLED + received[0])
    status.clear()
    _leave_now(outcome.result())


def _catch_signals() -> list[int]:
    """The list gains each signal to end. Those that are ignored, as under nohup, stay so."""
    received: list[int] = []
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda caught, _: received.append(caught))
    return received


def _exit_status(status: Status) -> int:
    try:
        try:
            # A column may be called "a*", and "~" or "%" may be part of a name.
            app(prog_name="regpoly", windows_expand_args=False)
        except SystemExit as end:
            if isinstance(end.__context__, BrokenPipeError):  # Typer makes that a plain failure.
                return _CLOSED_PIPE
            sys.stdout.flush()
            return int(end.code or 0)
    except BrokenPipeError:
        return _CLOSED_PIPE
    except RegpolyError as error:
        status.say(f"error: {error}")
    except OSError as error:
        status.say(f"error: {error}. Check that the output has somewhere to go, with room.")
    except MemoryError:
        status.say("error: out of memory. Use a lower degree, fewer inputs or fewer folds.")
    return 1


def _leave_now(code: int) -> NoReturn:
    """Remove drafts and scratch folders, but wait for no thread and take no module apart."""
    discard_unfinished()
    atexit._run_exitfuncs()
    os._exit(code)
