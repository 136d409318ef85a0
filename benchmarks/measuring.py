"""The wall time of a block, and the peak memory of this process and all its descendants."""

import threading
import time
from contextlib import suppress

import psutil


class Measured:
    def __enter__(self):
        self.gigabytes, self._done = 0.0, threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()
        self._start = time.perf_counter()
        return self

    def __exit__(self, *_):
        self.seconds = time.perf_counter() - self._start
        self._done.set()

    def _watch(self):
        """Proportional set sizes count a page that processes share once. Only Linux has them."""
        while not self._done.wait(2):
            with suppress(psutil.Error):
                family = [psutil.Process(), *psutil.Process().children(recursive=True)]
                self.gigabytes = max(self.gigabytes, sum(one.memory_full_info().pss for one in family) / 1e9)
