"""A user's own data: reading a file of any common kind, and encoding its columns as numbers.

`__all__` is the public API. The other names of `_HOMES` are for the rest of wasspac. Each is
imported on first use, so that settings load without pandas.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wasspac.config.source import Source

if TYPE_CHECKING:
    from wasspac.data.own._columns import Converter as Converter
    from wasspac.data.own._dates import holds_times as holds_times
    from wasspac.data.own._dates import times_of as times_of
    from wasspac.data.own._encoder import Encoder
    from wasspac.data.own._encoder import Frame as Frame
    from wasspac.data.own._familiar import Familiar as Familiar
    from wasspac.data.own._formats import read_table as read_table
    from wasspac.data.own._labels import is_labelled as is_labelled
    from wasspac.data.own._leaks import echoes_of as echoes_of
    from wasspac.data.own._leaks import identifiers_of as identifiers_of
    from wasspac.data.own._loading import Loaded, load, load_features
    from wasspac.data.own._loading import features_of as features_of
    from wasspac.data.own._loading import open_table as open_table
    from wasspac.data.own._raw_table import CellError as CellError
    from wasspac.data.own._raw_table import RawTable as RawTable
    from wasspac.data.own._raw_table import unique_names as unique_names
    from wasspac.data.own._sparse_frame import SparseFrame as SparseFrame
    from wasspac.data.own._spelling import spelling as spelling
    from wasspac.data.own._stream_encoding import encode_stream as encode_stream

__all__ = ["Encoder", "Loaded", "Source", "load", "load_features"]

_HOMES = {
    "_columns": ["Converter"],
    "_dates": ["holds_times", "times_of"],
    "_encoder": ["Encoder", "Frame"],
    "_familiar": ["Familiar"],
    "_formats": ["read_table"],
    "_labels": ["is_labelled"],
    "_leaks": ["echoes_of", "identifiers_of"],
    "_loading": ["Loaded", "features_of", "load", "load_features", "open_table"],
    "_raw_table": ["CellError", "RawTable", "unique_names"],
    "_sparse_frame": ["SparseFrame"],
    "_spelling": ["spelling"],
    "_stream_encoding": ["encode_stream"],
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
