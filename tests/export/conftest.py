import os
import pwd
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest


def postgres_programs():
    """Debian keeps them off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).parent if initdb else pytest.skip("PostgreSQL is not installed")


@pytest.fixture(scope="session")
def postgres():
    """A connection to a server of our own, which listens only on a socket in its own folder."""
    psycopg, programs = pytest.importorskip("psycopg"), postgres_programs()
    with tempfile.TemporaryDirectory() as folder:
        owner = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)

        def run(program, *options):
            command = [programs / program, "-D", "data", *options]
            subprocess.run(command, cwd=folder, check=True, timeout=120, **owner)

        run("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"-c listen_addresses= -k {folder} -p 5432 -c fsync=off -c jit=off"
        run("pg_ctl", "-l", "log", "-o", settings, "-w", "start")
        try:
            where = {"host": folder, "port": 5432, "user": "tester", "dbname": "postgres"}
            with psycopg.connect(**where, autocommit=True) as connection:
                connection.execute("SET TimeZone = 'Asia/Kolkata'")
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request):
    if request.param == "postgres":
        yield request.getfixturevalue("postgres")
        return
    module = sqlite3 if request.param == "sqlite" else pytest.importorskip("duckdb")
    with closing(module.connect(":memory:")) as connection:
        yield connection
