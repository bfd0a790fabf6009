"""Each setting is read from the variable LINSERVE_<NAME>, and is explained in docs/operating.md."""

from pathlib import Path
from typing import Literal

from pydantic import ByteSize, Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

MiB = 2**20
GiB = 2**30


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LINSERVE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: PositiveInt | None = None
    data_dir: Path = Path("linserve-data")
    database_url: str | None = Field(None, repr=False)
    admin_key: str | None = Field(None, repr=False)
    dask_scheduler: str | None = None
    dask_timeout_seconds: PositiveFloat = 60
    max_stale_seconds: NonNegativeFloat = 0
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    max_body_bytes: ByteSize = ByteSize(8 * MiB)
    max_import_bytes: ByteSize = ByteSize(256 * MiB)
    max_upload_bytes: ByteSize = ByteSize(50 * GiB)
    max_columns: PositiveInt = 20_000
    max_cell_length: PositiveInt = 1_000_000
    max_nesting: PositiveInt = 32
    max_terms: PositiveInt = 200_000
    max_classes: PositiveInt = 200
    max_in_flight_bytes: ByteSize = ByteSize(96 * MiB)
    model_cache_bytes: ByteSize = ByteSize(128 * MiB)
    client_timeout_seconds: PositiveFloat = 30
    lock_timeout_seconds: PositiveFloat = 5

    fit_slots: int = Field(1, ge=0)
    upload_slots: int = Field(2, ge=0)
    max_queued_jobs: PositiveInt = 1000
    job_memory_bytes: ByteSize = ByteSize(8 * GiB)
    max_in_memory_bytes: ByteSize = ByteSize(400 * MiB)
    job_seconds: PositiveFloat = 6 * 3600
    job_attempts: PositiveInt = 3
    lease_seconds: PositiveFloat = 15

    retention_days: PositiveInt = 400
    traffic_buffer_bytes: ByteSize = ByteSize(64 * MiB)

    @field_validator("data_dir")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("admin_key")
    @classmethod
    def _stripped(cls, key: str | None) -> str | None:
        """A secret that was read from a file ends in a line break, which no header can carry."""
        return (key or "").strip() or None

    @property
    def admin_key_file(self) -> Path:
        return self.data_dir / "admin.key"
