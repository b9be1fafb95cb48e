"""Are the verdicts right? Each small problem is judged by enumeration."""

from collections import Counter

from benchmarks.solver.enumeration import FAMILIES, judged, small_problem
from benchmarks.solver.timing import print_header, print_row

PROBLEMS = 10_000


def run(options):
    counts = Counter()
    for seed in range(options.seed, options.seed + PROBLEMS):
        result, is_wrong = judged(small_problem(seed))
        family = FAMILIES[seed % len(FAMILIES)]
        counts[family, result.verdict] += 1
        counts[family, "wrong"] += is_wrong
    columns = ("yes", "no", "unknown", "wrong")
    print_header("Family", *columns)
    for family in FAMILIES:
        print_row(family, *(counts[family, column] for column in columns))
