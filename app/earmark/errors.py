"""Domain errors. Each has a stable `code`, and a message that names the cause and the remedy."""


class EarmarkError(Exception):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class InvalidInputError(EarmarkError):
    """A field, option or training set cannot be used."""


class UnusableAudioError(EarmarkError):
    """The input is audio, but not of a kind that can be judged."""


class NotAudioError(EarmarkError):
    """The input is not audio in a supported format."""


class TooLargeError(EarmarkError):
    """The input is past a stated limit."""


class NotFoundError(EarmarkError):
    """Nothing has that name."""


class ConflictError(EarmarkError):
    """The request contradicts what is stored."""


class UnavailableError(EarmarkError):
    """The store or a model cannot be used at the moment."""


def missing_extra(need: str, extra: str) -> InvalidInputError:
    return InvalidInputError(
        "missing_extra", f"{need}. In a clone, run: pip install -e '.[{extra}]'"
    )
