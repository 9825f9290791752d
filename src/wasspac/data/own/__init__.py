"""A user's own data: reading a file of any common kind, and encoding its columns as numbers.

Everything but `Source` is imported on first use, so that settings load without pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wasspac.config.source import Source

if TYPE_CHECKING:
    from wasspac.data.own._encoder import Encoder
    from wasspac.data.own._loading import Loaded, load, load_features

__all__ = ["Encoder", "Loaded", "Source", "load", "load_features"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "_encoder" if name == "Encoder" else "_loading"
    return getattr(import_module(f"{__name__}.{module}"), name)
