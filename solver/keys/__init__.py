"""Answer keys. Start at `matching.py`.

`markup` makes a key plain text. `quantities` reads one number with its words, `shapes` the keys of several values, and
`asked` what the question wants of them. `comparison` gives the verdict.
"""

from wellposed.solver.keys.matching import matches_key, read_key

__all__ = ["matches_key", "read_key"]
