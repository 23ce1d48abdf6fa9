"""Many calls: the one loop behind check, solve, fix, eval and compile, with its store, progress and outputs."""

from wellposed.runs.estimate import estimate_calls, estimate_run
from wellposed.runs.loop import Loop
from wellposed.runs.outputs import check_outputs
from wellposed.runs.progress import Progress
from wellposed.runs.store import Store

__all__ = ["Loop", "Progress", "Store", "check_outputs", "estimate_calls", "estimate_run"]
