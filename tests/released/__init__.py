"""What each release wrote and promised. Every later one must still honour it."""

from pathlib import Path

HERE = Path(__file__).parent
DATA, EXPECTED, SCHEMA = HERE / "data", HERE / "expected.json.gz", HERE / "openapi.json.gz"
RELEASES = {"format 1": HERE} | {each.name: each for each in sorted(HERE.glob("format-*"))}
