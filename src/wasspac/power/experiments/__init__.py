"""The experiments. Each is a function from options to a JSON record, and draws nothing."""
