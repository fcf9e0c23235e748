"""Writing a prediction's evidence part by part, as JSON or as CSV."""

from collections import defaultdict

from fastapi import Response

from engine.inference import Answer
from engine.inference.table import answer_columns
from service.api.responses.answers import Array, answer, long_answer
from service.api.responses.spool import Spool, spooled
from service.api.responses.spreadsheets import csv_text, warning_headers
from service.scratch import Scratch


class JsonWriter:
    def __init__(self, model_id: str, scratch: Scratch) -> None:
        self._head, self._scratch = {"model_id": model_id}, scratch
        self._evidence: dict[str, Array] = defaultdict(lambda: Array(scratch))

    def take(self, part: Answer) -> None:
        for name, entries in part.evidence.items():
            self._evidence[name].extend(entries)

    def respond(self, whole: Answer) -> Response:
        if not self._evidence:
            return answer(self._head | whole.as_dict())
        content = self._head | {"predictions": whole.predictions} | self._evidence | whole.as_dict()
        return long_answer(content, self._scratch)


class CsvWriter:
    def __init__(self, scratch: Scratch) -> None:
        self._spool = Spool(scratch)

    def take(self, part: Answer) -> None:
        is_first = not self._spool.size
        columns = ([name] * is_first + entries for name, entries in answer_columns(part))
        self._spool.write(csv_text(columns).encode())

    def respond(self, whole: Answer) -> Response:
        headers = warning_headers(whole.warnings)
        if whole.row_errors is not None:
            headers["Nearmargin-Skipped-Rows"] = f"{len(whole.row_errors)}/{len(whole.predictions)}"
        return spooled([self._spool], "text/csv", headers)
