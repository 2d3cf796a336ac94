"""Runs periodic work in the serving process."""

import logging
import threading
from collections.abc import Callable

from kg.model.errors import KgError

_logger = logging.getLogger(__name__)


class Clock:
    """Gives each task a thread, so that a long one delays no other and none overlaps itself."""

    def __init__(self) -> None:
        self.stopped = threading.Event()
        """A long task should watch it, since `stop` waits for every task."""
        self._threads: list[threading.Thread] = []

    def every(self, seconds: float, name: str, task: Callable[[], object]) -> None:
        """Run a task now, and again so long after each run ends. One that fails is logged, and tried again."""
        thread = threading.Thread(target=self._repeat, args=(seconds, name, task), name=f"kg-{name}", daemon=True)
        self._threads.append(thread)
        thread.start()

    def stop(self) -> None:
        self.stopped.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, seconds: float, name: str, task: Callable[[], object]) -> None:
        while not self.stopped.is_set():
            try:
                task()
            except Exception as error:
                if not self.stopped.is_set():
                    _logger.error("the task %s failed: %s", name, error, exc_info=not isinstance(error, KgError))
            self.stopped.wait(seconds)
