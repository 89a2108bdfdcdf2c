"""Limits on requests and tokens a minute."""

from __future__ import annotations

import threading
import time


class Pacer:
    """Spaces requests evenly, since services enforce a minute's limit over shorter spans too."""

    def __init__(self, requests_per_minute: float | None, tokens_per_minute: float | None) -> None:
        self._per_request = 60 / requests_per_minute if requests_per_minute else 0.0
        self._per_token = 60 / tokens_per_minute if tokens_per_minute else 0.0
        self._requests_clear = self._tokens_clear = 0.0
        self._lock = threading.Lock()

    def admit(self, tokens: int) -> float:
        """Let a request go and return 0, or return the seconds to wait before asking again."""
        with self._lock:
            now = time.monotonic()
            if (wait := max(self._requests_clear, self._tokens_clear) - now) > 0:
                return min(wait, 0.25)  # a correction may bring the time forward
            self._requests_clear = now + self._per_request
            self._tokens_clear = now + tokens * self._per_token
            return 0.0

    def correct(self, tokens: int) -> None:
        """Add what a request used beyond its estimate, or give back what it did not use."""
        with self._lock:
            since = max(self._tokens_clear, time.monotonic()) if tokens > 0 else self._tokens_clear
            self._tokens_clear = since + tokens * self._per_token
