"""The command line. It builds on `_files`."""
