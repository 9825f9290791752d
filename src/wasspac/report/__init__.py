"""Tables, the diff, claims and figures. Reads records and never trains."""
