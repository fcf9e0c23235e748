"""Fuzz the readers: a refusal is fine, and any other exception is a bug. Not part of `make test`.

pip install atheris && python -m tests.fuzz_tables CORPUS_FOLDER -max_total_time=300
"""

import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["engine.tables"]):
    from engine import NearmarginError, tables
    from engine.options import Limits
    from engine.spaces.encoders import Encoder

LIMITS, OPTIONS = Limits(max_file_bytes=2**20, max_workbook_cells=10**5), tables.TableOptions()


def train_and_predict(content):
    with suppress(NearmarginError):
        data = tables.interpret(tables.read(content, OPTIONS, LIMITS)[0], OPTIONS, LIMITS)
        encoder = Encoder.fit(data)
        for rows in (content, content[len(content) // 2 :]):
            encoder.encode(
                data.schema.read(tables.read(rows, OPTIONS, LIMITS, data.schema)[0]).values
            )


if __name__ == "__main__":
    from tests.engine.tables.test_tables import FORMS

    (corpus := Path(sys.argv[1])).mkdir(exist_ok=True)
    for number, form in enumerate(FORMS.values()):
        (corpus / f"seed-{number}").write_bytes(form.encode() if isinstance(form, str) else form)
    atheris.Setup(sys.argv, train_and_predict)
    atheris.Fuzz()
