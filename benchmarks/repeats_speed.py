"""How the time and memory of finding repeats grow with the bank.

    python benchmarks/repeats_speed.py

The problems are made up, and one in ten repeats an earlier one with a word changed. A third of them have the same
numbers, which is the hard case. Each size has a fresh process; reading the file is timed too. Exits with 1 if ten times
the rows take over 12 times the CPU, or 1 GB.
"""

import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import accumulate
from pathlib import Path

from wellposed.data import open_bank
from wellposed.data.repeats import find_repeats

SIZES = (20_000, 200_000)


def write_bank(path: Path, size: int) -> set[int]:
    """Give the positions of the repeats. Words are as unevenly common as in real text."""
    generator = random.Random(0)
    vocabulary = ["".join(generator.choices("bcdfghklmnpr", k=5)) for _ in range(5000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    planted, earlier = set(), []
    with path.open("w") as file:
        for position in range(size):
            if position % 10 == 9:
                words = [*generator.choice(earlier)]
                words[generator.randrange(10)] = "changed"
                planted.add(position)
            else:
                words = generator.choices(vocabulary, cum_weights=weights, k=40)
                words[10:40:10] = map(str, generator.choices(range(200), k=3) if position % 3 else (2, 3, 4))
                earlier.append(words)
            file.write(json.dumps({"question": f"{' '.join(words[:32])}. {' '.join(words[32:])}?"}) + "\n")
    return planted


def measure(path: Path) -> tuple[set[int], float, float]:
    start = time.process_time()
    found = {position for position, _ in find_repeats(open_bank(path))}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return found, time.process_time() - start, peak


def main() -> int:
    seconds = []
    for size in SIZES:
        spawn = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
            planted = pool.submit(write_bank, path := Path(folder, "bank.jsonl"), size).result()
            found, spent, megabytes = pool.submit(measure, path).result()
        seconds.append(spent)
        print(
            f"{size:>7,} rows: {spent:5.1f} s of CPU, {megabytes:4.0f} MB; "
            f"found {len(found & planted):,} of {len(planted):,} repeats, and {len(found - planted):,} others"
        )
    print(f"Ten times the rows take {seconds[1] / seconds[0]:.1f} times as long.")
    return int(seconds[1] > 12 * seconds[0] or megabytes >= 1000)


if __name__ == "__main__":
    sys.exit(main())
