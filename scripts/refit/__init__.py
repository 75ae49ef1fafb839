"""Fits the two small networks of the scene model. `python -m refit --help` says how."""
