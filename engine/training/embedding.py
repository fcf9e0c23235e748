"""Giving each text its sentence vector, before anything is learned."""

from dataclasses import replace

from engine._compute.arrays import slices
from engine.tables import Dataset, Notice, TableOptions
from engine.text import Passage
from engine.text.hub import Unobtainable
from engine.text.text_model import obtain, source_of
from engine.training.progress import Progress

_SHARE = 0.4  # of a job's progress
_AT_ONCE = 1024  # texts, among which enough are of one length to fill the encoder's batches


def embedded(data: Dataset, options: TableOptions, progress: Progress) -> tuple[Dataset, Progress]:
    """The rows, and what is left of the job. Rows that have a text model keep it."""
    if not data.schema.texts:
        return data, progress
    own, model = progress.part(0, _SHARE, "embedding"), data.schema.text_model
    if model is None and (source := source_of(options.text_model)):
        try:
            model = obtain(source)
        except Unobtainable as why:
            detail = (
                f"The text model was not used, since {why}. Words and characters alone were, which "
                "is less accurate. Let the hub be reached, or put its folder in "
                "NEARMARGIN_TEXT_DIR, and train again. `text_model: none` silences this."
            )
            names = [data.schema.names[at] for at in data.schema.texts]
            data = replace(data, warnings=[*data.warnings, Notice("no_text_model", detail, names)])
    if model is not None:
        cells = data.values[:, data.schema.texts].flat
        passages = sorted((cell for cell in cells if isinstance(cell, Passage)), key=float)
        for at in slices(len(passages), _AT_ONCE):
            model.embed(passages[at])
            own.advance(at.stop / len(passages))
    return replace(data, schema=replace(data.schema, text_model=model)), progress.part(_SHARE, 1)
