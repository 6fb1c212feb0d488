"""A PostgreSQL server of a test's own, on loopback, that asks for a password."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

PASSWORD = "s3cr@t/wörd"


def program(name):
    """Debian keeps the server's programs off PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    path = found[-1] if found else shutil.which(name)
    assert path, f"{name} is missing; install PostgreSQL (on Debian, the package postgresql)"
    return str(path)


class Postgres:
    def __init__(self, port):
        self.port = port

    def url(self, database, password=PASSWORD):
        return f"postgresql://owner:{quote(password, safe='')}@127.0.0.1:{self.port}/{database}"

    def psql(self, database, sql):
        command = [program("psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", self.url(database)]
        environment = os.environ | {"PGCLIENTENCODING": "utf8"}
        ran = subprocess.run(command, input=sql.encode(), capture_output=True, env=environment)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout.decode()


@contextmanager
def running_postgres():
    # The server refuses to run as root, and nobody else can enter pytest's folders.
    with tempfile.TemporaryDirectory(prefix="worldhost-postgres-", dir="/tmp") as folder:
        as_owner = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            as_owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        def run(name, *arguments):
            command = [program(name), "-D", "data", *arguments]
            ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, **as_owner)
            assert ran.returncode == 0, ran.stdout + ran.stderr

        Path(folder, "password").write_text(PASSWORD, encoding="utf-8")
        Path(folder, "password").chmod(0o644)
        run(
            "initdb", "-NU", "owner", "-Ascram-sha-256", "--pwfile=password", "-EUTF8", "--locale=C"
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        run("pg_ctl", "start", "-wl", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield Postgres(port)
        finally:
            run("pg_ctl", "stop", "-wm", "immediate")
