"""Problems in: file readers, taxonomies, starter sets and benchmarks. DSPy is imported only to build Examples."""

from wellposed.data.bank import MAX_QUESTION_CHARS, Bank, Edit, Row, open_bank
from wellposed.data.benchmarks import BENCHMARKS, MATH23K_LABELS, Benchmark, load_benchmark
from wellposed.data.problems import Labels, labelled_rows, place_of, read_labels, read_problems
from wellposed.data.readers.sources import Source
from wellposed.data.splits import Splits, load_starter, sample_problems, split_problems
from wellposed.data.taxonomy_files import TAXONOMIES, load_taxonomy

__all__ = [
    "BENCHMARKS",
    "MATH23K_LABELS",
    "MAX_QUESTION_CHARS",
    "TAXONOMIES",
    "Bank",
    "Benchmark",
    "Edit",
    "Labels",
    "Row",
    "Source",
    "Splits",
    "labelled_rows",
    "load_benchmark",
    "load_starter",
    "load_taxonomy",
    "open_bank",
    "place_of",
    "read_labels",
    "read_problems",
    "sample_problems",
    "split_problems",
]
