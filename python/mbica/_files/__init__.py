"""Files and batches. They build on `_arrays`."""
