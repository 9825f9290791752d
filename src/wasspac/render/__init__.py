"""Markdown, LaTeX, HTML and the figures' style. Knows nothing of the paper."""
