"""The pipeline from arrays to arrays. It builds on `_core` alone."""
