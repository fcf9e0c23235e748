"""What a later answer takes away from an earlier one."""

import math

_REMOVED = {"confusion"}  # each has a row in CHANGELOG.md


def changed_answers(old, new, where=""):
    """Fields may be added and `notes` reworded. Another processor may round differently."""
    if isinstance(old, dict) and "effects" in old:
        yield from _changed_reason(old, new, where)
    elif isinstance(old, dict) and isinstance(new, dict):
        yield from (f"{where}.{key} is gone" for key in old.keys() - new.keys() - _REMOVED)
        for key in old.keys() & new.keys() - {"notes"}:
            yield from changed_answers(old[key], new[key], f"{where}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for at, pair in enumerate(zip(old, new, strict=True)):
            yield from changed_answers(*pair, f"{where}[{at}]")
    elif type(old) is not type(new) or not (
        math.isclose(old, new, rel_tol=1e-5, abs_tol=1e-6) if type(old) is float else old == new
    ):
        yield f"{where} was {old!r}, and is {new!r}"


def _changed_reason(old, new, where):
    """Effects are estimates, which may move by a fifth of their size. What they sum to may not."""
    before, after = ({e["column"]: e["effect"] for e in each["effects"]} for each in (old, new))
    sums = old["base"] + sum(before.values()), new["base"] + sum(after.values())
    yield from changed_answers([old["label"], sums[0]], [new["label"], sums[1]], where)
    allowed = 0.2 * sum(map(abs, before.values()))
    for column, effect in before.items():
        if abs(after[column] - effect) > allowed:
            yield f"{where}.{column} was {effect}, and is {after[column]}"
