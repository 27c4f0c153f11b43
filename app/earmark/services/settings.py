"""Settings. Each is also an `EARMARK_*` environment variable."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from earmark.audio.decode import MAX_DURATION_S
from earmark.capacity import usable_cores, usable_memory_bytes
from earmark.services.schemas.fields import invalid_fields

_PROCESS_BYTES = 1e9  # A worker's peak, under the worst mix of requests.
_MOST_PROCESSES = 8  # Each keeps connections to the database. Threads fill the other cores.


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _unless_injected(value: Any) -> Any:
    """Kubernetes sets EARMARK_PORT=tcp://ADDRESS:PORT in every pod beside a Service `earmark`."""
    if isinstance(value, str) and value.startswith(("tcp://", "udp://", "sctp://")):
        raise PydanticUseDefault
    return value


def _as_prefix(path: str) -> str:
    return f"/{path.strip('/')}".rstrip("/")


Words = Annotated[list[str], NoDecode, BeforeValidator(_split)]
Prefix = Annotated[str, Field(pattern=r"^[A-Za-z0-9._~/-]*$"), AfterValidator(_as_prefix)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EARMARK_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=1, le=65535), BeforeValidator(_unless_injected)] = 8000
    root_path: Prefix = ""
    store: Path = Path("models_store")
    database_url: str | None = Field(default=None, repr=False)
    workers: PositiveInt | None = None
    threads: PositiveInt = Field(default_factory=usable_cores)
    admin_keys: Words = Field(default=[], repr=False)
    recognition_keys: Words = Field(default=[], repr=False)
    allowed_hosts: Words = []
    max_upload_mb: PositiveFloat = 400
    max_duration_s: PositiveFloat = MAX_DURATION_S
    max_files: PositiveInt = 200
    max_queue: PositiveInt = 64
    max_streams: PositiveInt = 64
    idle_timeout_s: PositiveFloat = 30
    max_timeline_mb: PositiveFloat = 8000
    max_timeline_hours: PositiveFloat = 48
    spool_quota_mb: PositiveFloat = 20_000
    job_lease_s: PositiveFloat = 15
    job_expiry_s: PositiveFloat = 86_400

    @property
    def job_threads(self) -> int:
        """For each job. More would mostly wait for the interpreter's lock, and slow requests."""
        return min(self.threads, 2)

    def n_processes(self) -> int:
        """`workers`, or one for each thread as far as the memory goes."""
        affordable = int(usable_memory_bytes() // _PROCESS_BYTES)
        return self.workers or max(1, min(self.threads, affordable, _MOST_PROCESSES))

    @classmethod
    def load(cls, **overrides: Any) -> "Settings":
        """An override of None leaves the environment's value or the default."""
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            raise invalid_fields(error.errors()) from None
