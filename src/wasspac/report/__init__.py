"""Tables 1–4, the diff, the claims, the figures and the report: all from records alone."""
