"""Answer keys and units."""

from wellposed.solver.keys.matching import matches_key, read_key

__all__ = ["matches_key", "read_key"]
