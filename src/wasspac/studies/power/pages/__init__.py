"""Tables and figures of the power experiments. These modules read records and never train."""
