"""The one error that the service raises for a caller to read."""


class ApiError(Exception):
    """`code` is stable, for programs. `detail` names the cause and the fix, for people."""

    def __init__(self, status: int, code: str, detail: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(status, code, detail)
        self.status, self.code, self.detail, self.headers = status, code, detail, headers

    def __str__(self) -> str:
        return self.detail
