"""The experiments. Each is a function from options to a JSON record, and draws nothing."""

PENALTY_TAU = 0.05
"""The τ at which every model's penalty is reported."""
