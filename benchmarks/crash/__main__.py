import argparse
import shutil
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks import crash
from benchmarks.backends import missing_programs, production
from benchmarks.crash.client import Broken
from benchmarks.crash.trial import run

parser = argparse.ArgumentParser(prog="python -m benchmarks.crash", description=crash.__doc__)
parser.add_argument("--faults", type=int, default=500)
parser.add_argument("--backend", choices=["postgresql", "sqlite"], default="postgresql")
parser.add_argument("--seed", type=int, default=0)
asked = parser.parse_args()
if asked.backend == "postgresql" and (missing := missing_programs()):
    parser.error(f"this back end needs {' and '.join(missing)}")

folder = Path(tempfile.mkdtemp(prefix="nearmargin-crash-"))
try:
    with production() if asked.backend == "postgresql" else nullcontext() as programs:
        report = run(folder, programs, asked.faults, asked.seed)
except Broken as broken:
    sys.exit(f"FAILED: {broken}\nThe logs are in {folder}.")
shutil.rmtree(folder)
for name, value in report.items():
    print(f"{name:32}{value:8,}")
print("Nothing was lost, stuck, changed, brought back or orphaned.")
