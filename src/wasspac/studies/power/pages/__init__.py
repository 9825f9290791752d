"""Tables and figures of the power experiments. Reads records and never trains."""
