"""The configuration's keys, each declared once, and the presets and protocols that set them."""
