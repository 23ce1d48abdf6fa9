"""From a file, a stream or a Python object to named columns and records."""
