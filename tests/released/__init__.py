"""What each release stored and answered. Every later one must open it and answer alike."""

from pathlib import Path

HERE = Path(__file__).parent
DATA, EXPECTED = HERE / "data", HERE / "expected.json.gz"
RELEASES = {"format 1": HERE} | {each.name: each for each in sorted(HERE.glob("format-*"))}
