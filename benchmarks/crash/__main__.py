import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import crash
from benchmarks.backends import missing_programs, production, sqlite_deployment
from benchmarks.crash.client import Broken
from benchmarks.crash.trial import run

parser = argparse.ArgumentParser(prog="python -m benchmarks.crash", description=crash.__doc__)
parser.add_argument("--kills", type=int, default=200)
parser.add_argument("--backend", choices=["postgresql", "sqlite"], default="postgresql")
parser.add_argument("--seed", type=int, default=0)
asked = parser.parse_args()
if asked.backend == "postgresql" and (missing := missing_programs()):
    parser.error(f"this back end needs {' and '.join(missing)}")

folder = Path(tempfile.mkdtemp(prefix="nearmargin-crash-"))
try:
    if asked.backend == "sqlite":
        report = run(folder, sqlite_deployment(folder / "shared"), [], asked.kills, asked.seed)
    else:
        with production() as programs:
            backends = [programs.database, programs.store]
            report = run(folder, programs.new_deployment(), backends, asked.kills, asked.seed)
except Broken as broken:
    sys.exit(f"FAILED: {broken}\nThe logs are in {folder}.")
shutil.rmtree(folder)
for name, value in report.items():
    print(f"{name:24}{value:8,}")
print("Nothing was lost, stuck, changed, brought back or orphaned.")
