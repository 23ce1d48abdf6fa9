"""Filter a training set in chat format, and load the kept rows with Hugging Face `datasets`.

    python examples/filter_chats.py --lm MODEL

Of the five chats, one repeats another, one lacks a fact, and one has a wrong answer.
"""

import argparse
from pathlib import Path

import dspy
from datasets import load_dataset

from wellposed import audit
from wellposed.lm import connect

CHATS = Path(__file__).with_name("chats.jsonl")

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--lm", help="default: the embedded model")
parser.add_argument("--api-base", help="an OpenAI-compatible server")
args = parser.parse_args()

with dspy.context(lm=connect(args.lm, api_base=args.api_base)):
    results = audit.filter(CHATS, keep="kept.jsonl", drop="dropped.jsonl", output="reasons.csv")
print(results)
for row in results:
    print(row.id, row.status, *row.error_types)

original, kept = (load_dataset("json", data_files=str(path), split="train") for path in (CHATS, "kept.jsonl"))
print(f"{len(kept)} rows load, with the input's schema: {kept.features == original.features}")
