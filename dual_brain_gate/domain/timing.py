"""One wall clock for a run, the time of each stage, and background work that cannot outlast the run."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")
_GRACE = 1.0


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._started = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def remaining(self) -> float:
        return max(0.0, self.seconds - self.elapsed)

    @property
    def expired(self) -> bool:
        return self.remaining == 0

    def share(self, fraction: float) -> "Deadline":
        return Deadline(self.remaining * fraction)

    def with_grace(self, fraction: float = 1) -> "Deadline":
        """For a step that cannot be left out: even after the deadline, it has a moment."""
        return Deadline(max(self.remaining * fraction, _GRACE))


@contextmanager
def stage(name: str) -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    finally:
        # Nobody can be listening until someone has imported it, and a skip need not pay for that.
        if "logging" in sys.modules:
            import logging

            logging.getLogger("dual_brain_gate").info("%s: %.3f s", name, time.monotonic() - started)


class Background(Generic[T]):
    """A call on a daemon thread. An executor's threads would keep the process alive behind a hung server."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._value: T
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Callable[[], T]) -> None:
        try:
            self._value = work()
        except BaseException as error:  # raised again by result()
            self._error = error

    def result(self, timeout: float | None = None) -> T:
        self._thread.join(timeout)
        if self._thread.is_alive():
            raise TimeoutError
        if self._error:
            raise self._error
        return self._value
