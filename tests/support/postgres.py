"""A throwaway PostgreSQL on a free loopback port."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _program(name):
    # Debian keeps the server's programs off the PATH.
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    return shutil.which(name, path=os.pathsep.join(folders))


class Postgres:
    @staticmethod
    def is_installed():
        return _program("initdb") is not None

    def __enter__(self):
        self.port = free_port()
        self._folder = tempfile.mkdtemp(prefix="linserve-postgres-")
        self._user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run("initdb", "-D", "data", "-U", "linserve", "-A", "trust", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        address = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        options = f"{address} -c max_connections=300 -c fsync=off"  # No test cuts the power.
        self._run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-D", "data", "-m", "fast")

    def processes(self):
        server = psutil.Process(int(Path(self._folder, "data/postmaster.pid").read_text().split()[0]))
        return [server, *server.children()]

    def new_database(self):
        name = f"linserve_{secrets.token_hex(4)}"
        self._run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "linserve", name)
        return f"postgresql://linserve@127.0.0.1:{self.port}/{name}"

    def _run(self, name, *arguments):
        subprocess.run(
            [_program(name), *arguments],
            cwd=self._folder,
            user=self._user,
            check=True,
            stdout=subprocess.DEVNULL,
        )
