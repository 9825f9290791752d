"""Tables 1–4, the diff against the paper, its claims, and the test of whether it holds."""
