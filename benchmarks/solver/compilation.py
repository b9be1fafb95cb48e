"""What a new process pays before its first solve."""

import os
import subprocess
import sys
import tempfile

from benchmarks.solver.timing import print_header, print_row

PROGRAM = """
from benchmarks.solver.timing import timed
from reno_ros.solver.incremental import compile_kernels
print(timed(compile_kernels)[0], timed(compile_kernels, with_dwell=True)[0])
"""


def run(options):
    print_header("numba's cache", "Seconds", "More for a dwell time")
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        for state in ("empty", "filled"):
            seconds = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment)
            print_row(state, *map(float, seconds.split()))
