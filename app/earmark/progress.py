"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Told the current stage, and the share of it that is done."""


def no_progress(stage: str, share: float) -> None:
    pass
