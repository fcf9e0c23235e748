"""The k best (distance, row) pairs so far, worst on top. Ties go to the lowest row."""

from engine._compute.arrays import Floats, Ints
from engine._compute.kernels import inner


@inner
def precedes(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return distance < other_distance or (distance == other_distance and row < other_row)


@inner
def replace_worst(distances: Floats, rows: Ints, size: int, distance: float, row: int) -> None:
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and precedes(
            distances[child], rows[child], distances[child + 1], rows[child + 1]
        ):
            child += 1
        if not precedes(distance, row, distances[child], rows[child]):
            break
        distances[at], rows[at] = distances[child], rows[child]
        at = child
    distances[at], rows[at] = distance, row


@inner
def sort(distances: Floats, rows: Ints) -> None:
    """Turn the heap into a list, nearest first."""
    for last in range(len(rows) - 1, 0, -1):
        distance, row = distances[last], rows[last]
        distances[last], rows[last] = distances[0], rows[0]
        replace_worst(distances, rows, last, distance, row)
