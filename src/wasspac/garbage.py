"""Spare a program of a few seconds most of Python's garbage collections."""

import atexit
import gc


def collect_rarely() -> None:
    """Collect far less often, and not at all as Python exits.

    Imports and Snakemake's plan make millions of objects, almost none of which is garbage. Looking
    through them takes a third of a short command's time. Only programs call this, never a library.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
