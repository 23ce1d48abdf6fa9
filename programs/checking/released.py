"""What release 0.1.0 called the same checker, so that the runs which it began can resume."""

import json
from importlib.resources import files

import dspy

from wellposed.programs.base import find_modules
from wellposed.programs.checking.checker import Checker
from wellposed.programs.exporting import fingerprint
from wellposed.signatures.checking import Examine, Reexamine, Weigh

_STOCK = {"examine": Examine, "reexamine": Reexamine, "weigh": Weigh}


def earlier_fingerprint(program: dspy.Module) -> str:
    """The program's fingerprint with the checker's stock prompts as 0.1.0 worded them. Edited prompts stay."""
    wording = json.loads((files("wellposed.data") / "compiled" / "checker_prompts_0.1.0.json").read_bytes())
    earlier = program.deepcopy()
    for checker in find_modules(earlier, Checker).values():
        for name, stock in _STOCK.items():
            predictor = getattr(checker, name, None)
            if predictor and predictor.signature.dump_state() == stock.dump_state():
                predictor.signature = stock.load_state(wording[name])
    return fingerprint(earlier)
