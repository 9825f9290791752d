"""Output formats that do not depend on the paper: Markdown, LaTeX, HTML and the figures' style."""
