"""The trainer starts, watches and kills a runner through this class. `runner.py` is the code inside one."""

import math
import os
import time
from multiprocessing import Pipe

import psutil

from app.core.errors import Problem, invalid
from app.core.processes import cores, spawn
from app.core.settings import MiB, Settings
from app.jobs.leases import Lease

_MAX_IDLE_BYTES = 1024 * MiB
"""A runner that holds more than this after a job is replaced. Its imports alone take far less."""
_MAX_NICENESS = 19
_NICENESS = 2
"""On a core that a busy worker also wants, a job gets two fifths of the time, and predictions the rest."""


class RunnerProcess:
    """A runner is a child process that runs one job at a time. It is reused, as its imports take seconds."""

    def __init__(self, module: str, settings: Settings) -> None:
        self._settings = settings
        self.pipe, runners_end = Pipe()
        with runners_end:
            self._process = spawn(module, settings, threads=cores(), share=[runners_end.fileno()])
        self._psutil_process = psutil.Process(self._process.pid)
        self._psutil_process.nice(min(os.nice(0) + _NICENESS, _MAX_NICENESS))
        self.progress = 0.0
        self._started = math.inf

    def start(self, lease: Lease) -> None:
        self.progress = 0.0
        self._started = math.inf  # The job's clock starts at the runner's first message, after its imports.
        self.pipe.send(lease)

    def is_done(self) -> bool:
        """Reads the runner's messages, and returns whether it has finished its job or died."""
        try:
            while self.pipe.poll():
                if (progress := self.pipe.recv()) is None:
                    return True
                self.progress = progress
                self._started = min(self._started, time.monotonic())
        except (EOFError, ConnectionError):
            return self.has_ended()
        return False

    def failed_to_start(self) -> bool:
        """Returns whether the runner exited with an error before it had begun a job."""
        return (self._process.returncode or 0) > 0 and self._started == math.inf

    def exceeded_limit(self) -> Problem | None:
        """Returns the problem to fail the job with, if the job has passed its limit on memory or time."""
        memory = self._settings.job_memory_bytes
        seconds = self._settings.job_seconds
        if self._memory() > memory:
            detail = f"The job passed its {memory.human_readable()} of memory (LINSERVE_JOB_MEMORY_BYTES)."
            return invalid("memory_limit", detail)
        if time.monotonic() - self._started > seconds:
            return invalid("time_limit", f"The job passed its {seconds:g} seconds (LINSERVE_JOB_SECONDS).")
        return None

    def is_reusable(self) -> bool:
        """Allocators keep the memory that a large job took, which would count against the next job."""
        limit = min(_MAX_IDLE_BYTES, self._settings.job_memory_bytes / 2)
        return not (self.pipe.closed or self.has_ended()) and self._memory() < limit

    def kill(self) -> None:
        """Returns at once, since a process that holds gigabytes or waits for a disk is slow to end."""
        assert self._process.stdin
        self._process.kill()
        self._process.stdin.close()
        self.pipe.close()

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def wait(self) -> None:
        self._process.wait()

    def _memory(self) -> int:
        """Returns the resident bytes, without the pages of mapped files, which the kernel can reclaim."""
        try:
            memory = self._psutil_process.memory_info()
        except psutil.NoSuchProcess:
            return 0
        return int(memory.rss - getattr(memory, "shared", 0))
