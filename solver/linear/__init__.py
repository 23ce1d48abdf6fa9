"""The fast path, for systems that are linear."""
