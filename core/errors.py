"""The one error that bad input raises in `core`."""


class InputError(ValueError):
    """The documents, settings or files cannot give a model. `detail` names the cause and the fix."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code, self.detail = code, detail

    def __str__(self) -> str:
        return self.detail


def too_many_topics(num_topics: int, usable: int, things: str, to_add: str = "documents") -> InputError:
    return InputError(
        "too_many_topics",
        f"`num_topics` is {num_topics}, but the largest usable number is {usable}: that is how many {things}. Lower it,"
        f" or add {to_add}.",
    )
