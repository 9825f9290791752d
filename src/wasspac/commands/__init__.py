"""The commands beside `wasspac run`. Each module has a `main` that takes its arguments."""

from collections.abc import Callable
from importlib import import_module


def load(name: str) -> Callable[..., None]:
    return import_module(f"{__name__}.{name}").main
