"""Run every benchmark, or those named: python benchmarks/run.py [lights …]"""

import os
import platform
import sys
import time
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    start = time.perf_counter()
    all_modules = sorted(path.stem for path in Path(__file__).parent.glob("bench_*.py"))
    named_modules = [f"bench_{name}" for name in sys.argv[1:]]
    for name in named_modules or all_modules:
        import_module(name).main()
    print(f"\nThis took {time.perf_counter() - start:.0f} seconds.")
