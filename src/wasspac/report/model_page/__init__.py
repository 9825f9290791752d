"""The page on a user's model: its test error, its certificate, its baselines and its plots."""
