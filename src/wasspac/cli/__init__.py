"""The `wasspac` command."""

from wasspac.cli.parser import main

__all__ = ["main"]
