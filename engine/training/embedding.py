"""Giving each text its sentence vector, before anything is learned."""

from dataclasses import replace

import numpy as np

from engine._compute.arrays import slices
from engine.notices import Remedy
from engine.tables import Dataset, Notice, TableOptions
from engine.text.hub import Unobtainable
from engine.text.text_model import obtain, source_of
from engine.training.progress import Progress

_SHARE = 0.4  # of a job's progress
_AT_ONCE = 1024  # texts, among which enough are of one length to fill the encoder's batches


def embed_texts(
    data: Dataset, options: TableOptions, progress: Progress
) -> tuple[Dataset, Progress]:
    """The rows, and what is left of the job. Rows that have a text model keep it."""
    if not data.schema.texts:
        return data, progress
    own, model = progress.part(0, _SHARE, "embedding"), data.schema.text_model
    if model is None and (source := source_of(options.text_model)):
        try:
            model = obtain(source)
        except Unobtainable as why:
            finding = (
                f"The text model was not used, since {why}. Words and characters alone were, which "
                "is less accurate. Let the hub be reached, or put its folder in "
                "NEARMARGIN_TEXT_DIR, and train again."
            )
            names = [data.schema.names[at] for at in data.schema.texts]
            remedy = Remedy("To do without it", "text_model", "none")
            notice = Notice.of("no_text_model", finding, names, remedies=[remedy])
            data = replace(data, warnings=[*data.warnings, notice])
    if model is not None:
        for done, column in enumerate(data.schema.texts):
            by_length = data.values.texts(column).take(np.argsort(data.values.dense[:, column]))
            for at in slices(len(data), _AT_ONCE):
                by_length.take(at).vectors(model)
                own.advance((done + at.stop / len(data)) / len(data.schema.texts))
    return replace(data, schema=replace(data.schema, text_model=model)), progress.part(_SHARE, 1)
