"""How far a model's training has come."""

from enum import StrEnum

from pydantic import BaseModel


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    READY = "ready"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class ProgressView(BaseModel):
    stage: str
    fraction: float = 0.0
    eta_seconds: float | None = None


class Failure(BaseModel):
    code: str
    detail: str
