"""What an operator can set, each through a TOPICDESK_* environment variable."""

import ipaddress
import re
from importlib.util import find_spec
from typing import Annotated, Literal
from urllib.parse import urlsplit

import joblib
import platformdirs
from pydantic import Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from app.files.options import ReadLimits

MB, GB = 10**6, 10**9


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def _default_database_url() -> str:
    return str(URL.create("sqlite", database=str(platformdirs.user_data_path("topicdesk") / "topicdesk.db")))


class Settings(BaseSettings, ReadLimits):
    model_config = SettingsConfigDict(env_prefix="TOPICDESK_", env_ignore_empty=True, hide_input_in_errors=True)

    database_url: str = Field(default_factory=_default_database_url, repr=False)
    threads: int = Field(default_factory=joblib.cpu_count, ge=1)  # Unlike os.cpu_count, it reads a container's quota.
    api_key: SecretStr | None = None
    infer_key: SecretStr | None = None
    allowed_hosts: str = ""
    cors_origins: Annotated[list[str], NoDecode] = []
    log_format: Literal["text", "json"] = "text"
    log_requests: bool = False
    max_body_bytes: int = Field(256 * MB, ge=1)
    max_upload_bytes: int = Field(10 * GB, ge=1)
    max_model_memory: int = Field(8 * GB, ge=1)
    max_queued_models: int = Field(100, ge=1)
    model_cache_bytes: int = Field(1 * GB, ge=1)
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    dask_scheduler: str | None = None
    lease_seconds: float = Field(15, ge=1)

    @field_validator("api_key", "infer_key")
    @classmethod
    def _trimmed(cls, key: SecretStr | None) -> SecretStr | None:
        """A key read from a file often ends in a line break. A blank one is no key."""
        text = key and key.get_secret_value().strip()
        return SecretStr(text) if text else None

    @field_validator("infer_key")
    @classmethod
    def _limits_something(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if key and info.data.get("api_key") in (None, key):
            raise ValueError("set TOPICDESK_API_KEY too, to another value, or this key would limit nothing")
        return key

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _are_origins(cls, written: str | list[str]) -> list[str]:
        listed = written.replace(",", " ").split() if isinstance(written, str) else written
        origins = [origin.lower().removesuffix("/") for origin in listed]
        if not all(re.fullmatch(r"https?://[^/*]+", origin) for origin in origins):
            raise ValueError("list origins such as https://cms.example.org, with no path and no *")
        return origins

    @field_validator("dask_scheduler")
    @classmethod
    def _is_safe_to_reach(cls, written: str | None, info: ValidationInfo) -> str | None:
        """Dask's peers run each other's code, and are sent the database's URL."""
        if written is None:
            return None
        address = urlsplit(written if "://" in written else f"tcp://{written}")
        if address.scheme not in ("tcp", "tls") or not address.hostname or not address.port:
            raise ValueError("give an address such as tls://scheduler:8786")
        if not is_loopback(address.hostname) and address.scheme != "tls":
            raise ValueError("beyond loopback the address must start with tls://, as whoever reaches Dask can run code")
        if not is_loopback(address.hostname) and info.data.get("database_url", "").startswith("sqlite"):
            raise ValueError("other machines cannot read an SQLite file: set TOPICDESK_DATABASE_URL to PostgreSQL")
        if not find_spec("distributed"):
            raise ValueError("Dask is missing: install topicdesk[cluster]")
        return address.geturl()

    @field_validator("database_url")
    @classmethod
    def _is_supported(cls, text: str) -> str:
        try:
            url = make_url(text.replace("postgres://", "postgresql://", 1))  # As hosting services spell it.
        except ArgumentError as error:
            raise ValueError("give a URL such as sqlite:///topics.db or postgresql://user@host/name") from error
        if url.drivername not in ("sqlite", "sqlite+pysqlite", "postgresql", "postgresql+psycopg"):
            raise ValueError("start the URL with sqlite:// or postgresql://")
        if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
            raise ValueError("name a file, since the API and the worker cannot share a database in memory")
        return url.render_as_string(hide_password=False)
