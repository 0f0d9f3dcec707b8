"""The time and peak memory of a whole Python process. Linux only, for its account of memory."""

import os
import subprocess
import sys
import time


def measure(words, **options):
    """Seconds on the clock, peak MB, and what was printed. `options` are those of `subprocess.Popen`."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.PIPE, text=True, **options)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {words}")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6, output


def compiling_into(folder):
    """An environment that keeps compiled code in `folder`, so that its first run is cold."""
    return os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0.02"}
