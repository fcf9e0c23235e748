"""One small request after another, from wrk."""

import json
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

FRESH_ID = "@fresh-id@"  # stands, in a body, for an id that no other request has

_SCRIPT = """
local bodies, turn = {%s}, 0
math.randomseed(os.time())
request = function()
  turn = turn %% #bodies + 1
  local body = bodies[turn]:gsub("@fresh%%-id@", string.format("%%.0f", math.random() * 1e15))
  return wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
end
done = function(summary, latency)
  local faults = summary.errors.status + summary.errors.timeout + summary.errors.read
  print(summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000, faults)
end
"""


class Load(NamedTuple):
    rate: float
    p99: float

    def __str__(self) -> str:
        return f"{self.rate:,.0f} a second, p99 {self.p99:.3g} ms"


def load(folder: Path, url: str, queries: list[Any], connections: int = 16) -> Load:
    bodies = map(json.dumps, queries)
    (script := folder / "rows.lua").write_text(_SCRIPT % ",".join(map(repr, bodies)))
    for seconds in (1, 6):  # the first warms up
        command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "-s", str(script), url]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rate, p99, faults = map(float, printed.split()[-3:])
    if faults:
        raise RuntimeError(printed)
    return Load(rate, p99)
