"""The model that a user takes away: its encoding, its weights, its certificate and its file."""
