"""Energy from hardware counters. It lives in `wasspac.runs`, which measures every run with it."""

from wasspac.runs.energy import Profile, Reading, measure, profile

__all__ = ["Profile", "Reading", "measure", "profile"]
