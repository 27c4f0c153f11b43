"""Who gave a voice command, and enrolment by giving commands."""

import logging
import threading
import time
from typing import Any

from pydantic import Field

from earmark.errors import UnusableAudioError
from earmark.services.earmark import Earmark
from earmark.services.schemas.fields import DEFAULT_GALLERY, check_name
from earmark.services.schemas.results import Result

GUEST = "guest"

# After that, a command is more likely someone else's.
_ENROLMENT_LAPSES_S = 600

_log = logging.getLogger(__name__)


class Answer(Result):
    speaker: str | None = Field(default=None, description="Null for a guest.")
    posterior: float | None = None
    reason: str | None = Field(default=None, description="The code of what prevented a decision.")
    failed: bool = Field(default=False, description="The fault was Earmark's, not the audio's.")
    still_to_enroll: int | None = Field(default=None, description="If this one was enrolled.")


class Commands:
    """Options: `gallery`, `among` and `false_accept_rate`."""

    def __init__(self, earmark: Earmark, n_enrolled: int = 5, **options: Any) -> None:
        earmark.stream(**options)  # A wrong option is refused now, not at each command.
        self._earmark, self._n_enrolled, self._options = earmark, n_enrolled, options
        self._lock = threading.Lock()
        self._enrolling, self._n_left, self._lapses_at = "", 0, 0.0

    def enroll_next(self, name: str) -> None:
        """The next commands are this person's. An empty name cancels that."""
        name = check_name(name) if name.strip() else ""
        with self._lock:
            self._enrolling, self._n_left = name, self._n_enrolled if name else 0
            self._lapses_at = time.monotonic() + _ENROLMENT_LAPSES_S

    @property
    def enrolling(self) -> str:
        """Whose the next command is, or nothing. It does not wait for an enrolment in progress."""
        return self._enrolling if self._n_left and time.monotonic() < self._lapses_at else ""

    def judge(self, pcm: bytes, **pcm_format: Any) -> Answer:
        try:
            return self._enroll(pcm, pcm_format) or self._identify(pcm, pcm_format)
        except UnusableAudioError as error:
            return Answer(reason=error.code)

    def _identify(self, pcm: bytes, pcm_format: dict[str, Any]) -> Answer:
        found = self._earmark.identify(pcm, top_k=1, **self._options, **pcm_format)
        posterior = found.candidates[0].posterior if found.speaker else found.unknown_posterior
        return Answer(speaker=found.speaker, posterior=posterior)

    def _enroll(self, pcm: bytes, pcm_format: dict[str, Any]) -> Answer | None:
        gallery = self._options.get("gallery", DEFAULT_GALLERY)
        with self._lock:
            if not self.enrolling:
                return None
            try:
                done = self._earmark.enroll(self._enrolling, pcm, gallery=gallery, **pcm_format)
            except UnusableAudioError as error:
                _log.warning("That command was not enrolled. %s", error.detail)
                return None
            self._n_left -= 1
            for warning in done.warnings:
                _log.warning("%s", warning.detail)
            return Answer(speaker=done.speaker, still_to_enroll=self._n_left)
