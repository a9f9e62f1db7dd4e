"""``explore``: real fits over a grid of settings, recorded into one interactive page."""
