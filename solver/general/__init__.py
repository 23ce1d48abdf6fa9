"""The general procedure, for what is not linear. Start at `procedure.py`; `pool.py` runs it in a worker.

Statements become `conditions` over real `functions`. `regions` splits them into `cases`, by the `rules`, and keeps
each case of which `search` finds a point with z3. `answers` counts the goal's values there.
"""
