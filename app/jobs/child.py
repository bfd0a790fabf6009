"""A warm process that runs jobs, as the trainer sees it from outside."""

import math
import os
import time
from multiprocessing import Pipe

import psutil

from app.core.errors import Problem, invalid
from app.core.processes import cores, spawn
from app.core.settings import MiB, Settings
from app.jobs.leases import Lease

_BLOATED = 1024 * MiB
_NICENESS = 2
"""On a core that a busy worker also wants, a job gets two fifths of the time, and predictions the rest."""


class Child:
    def __init__(self, module: str, settings: Settings) -> None:
        self._settings = settings
        self.pipe, theirs = Pipe()
        with theirs:
            self._process = spawn(module, settings, threads=cores(), share=[theirs.fileno()])
        self._gauge = psutil.Process(self._process.pid)
        self._gauge.nice(min(os.nice(0) + _NICENESS, 19))
        self.progress = 0.0
        self._started = math.inf

    def start(self, lease: Lease) -> None:
        self.progress, self._started = 0.0, math.inf  # The clock waits for a new child to finish importing.
        self.pipe.send(lease)

    def is_done(self) -> bool:
        """Takes in what the child has said. It is done when it says so, or is dead."""
        try:
            while self.pipe.poll():
                if (progress := self.pipe.recv()) is None:
                    return True
                self.progress, self._started = progress, min(self._started, time.monotonic())
        except (EOFError, ConnectionError):
            return self.has_ended()
        return False

    def failed_to_start(self) -> bool:
        """It exited by itself, and before it had begun a job."""
        return (self._process.returncode or 0) > 0 and self._started == math.inf

    def overrun(self) -> Problem | None:
        """Why the job must be stopped, if it has passed a cap."""
        memory, seconds = self._settings.job_memory_bytes, self._settings.job_seconds
        if self._memory() > memory:
            detail = f"The job passed its {memory.human_readable()} of memory (LINSERVE_JOB_MEMORY_BYTES)."
            return invalid("memory_limit", detail)
        if time.monotonic() - self._started > seconds:
            return invalid("time_limit", f"The job passed its {seconds:g} seconds (LINSERVE_JOB_SECONDS).")
        return None

    def is_reusable(self) -> bool:
        """Allocators keep what a large job took, and the next job should not be charged for it."""
        limit = min(_BLOATED, self._settings.job_memory_bytes / 2)
        return not (self.pipe.closed or self.has_ended()) and self._memory() < limit

    def kill(self) -> None:
        """Returns at once: a process that holds gigabytes, or waits for a disk, takes a while to end."""
        assert self._process.stdin
        self._process.kill()
        self._process.stdin.close()
        self.pipe.close()

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def wait(self) -> None:
        self._process.wait()

    def _memory(self) -> int:
        """Pages of mapped files are left out: the kernel can take those back."""
        try:
            memory = self._gauge.memory_info()
        except psutil.NoSuchProcess:
            return 0
        return int(memory.rss - getattr(memory, "shared", 0))
