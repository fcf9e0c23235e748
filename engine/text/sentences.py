"""Running a sentence encoder with onnxruntime."""

import os
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import Ints, Singles, slices
from engine._compute.threads import CORES, in_parallel
from engine.text.directory import EncoderFiles

_BATCH_TOKENS = 512
_PADDING = 4  # a text is padded to a multiple of this, whatever else is in its batch
_PROBES = ["a b", "zebra !", "7 the"]
_INPUTS = "input_ids", "attention_mask", "token_type_ids"
_POOLED = "sentence_embedding"


def import_onnxruntime() -> Any:
    """With its telemetry off. It is slow to import, and most processes never meet text."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when it starts
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the program around us started it first
    return onnxruntime


class SentenceEncoder:
    """A vector is the same to the last bit in any batch, since an answer must be."""

    def __init__(self, files: EncoderFiles) -> None:
        import tokenizers

        config = self._config = files.config
        tokenizer = tokenizers.Tokenizer.from_str(files.tokenizer.decode())
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(
            max_length=config.max_tokens, direction=config.truncation_side
        )
        self._tokenizer = tokenizer.compile()
        self._graph = files.graph
        self._session = self._open(threads=1)  # batches share the cores, on the kernels' own pool
        self._inputs = [each.name for each in self._session.get_inputs()]
        if unknown := [name for name in self._inputs if name not in _INPUTS]:
            raise ValueError(f"its ONNX file takes {unknown[0]}, beyond {', '.join(_INPUTS)}")
        outputs = [each.name for each in self._session.get_outputs()]
        if config.other_modules and _POOLED not in outputs:
            raise ValueError(
                f"its modules.json asks for {config.other_modules}, which its ONNX file lacks. "
                f"Export the whole model, with the output `{_POOLED}`"
            )
        self._output = _POOLED if _POOLED in outputs else outputs[0]
        # A quantised graph scales each tensor by its whole batch, so it takes one text at a time.
        probes, length = [self._tokenizer.encode(text).ids for text in _PROBES], self._padded(8)
        alone = np.vstack([self._run([tokens], length) for tokens in probes])
        self._can_batch = np.array_equal(alone, self._run(probes, length))
        self.width = alone.shape[1]

    @cached_property
    def _lone_session(self) -> Any:
        """For a message that comes alone: the same bits in 60% of the time, for a second copy of
        the weights. A session's threads are fixed when it is opened."""
        return self._open(threads=2) if CORES > 1 else self._session

    def _open(self, threads: int) -> Any:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.log_severity_level = 4  # its errors are raised, and need not be printed too
        return onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])

    def check_length(self) -> None:
        """Raises `ValueError` now if a long text would fail later."""
        length = self._padded(_BATCH_TOKENS)
        try:
            self._run([[0] * length], length)
        except Exception as error:  # onnxruntime's own have no common base
            raise ValueError(
                f"its ONNX file fails on {length} tokens. State its limit as `max_seq_length` in "
                "sentence_bert_config.json"
            ) from error

    def embed(self, texts: list[str]) -> NDArray[np.float16]:
        """Vectors of length 1."""
        tokens, by_length = [self._tokens(text) for text in texts], defaultdict(list)
        for at, own in enumerate(tokens):
            by_length[self._padded(len(own))].append(at)
        batches = []
        for length, rows in by_length.items():
            size = max(1, _BATCH_TOKENS // length) if self._can_batch else 1
            batches += [(length, rows[at]) for at in slices(len(rows), size)]
        vectors = np.empty((len(texts), self.width), np.float16)
        session = self._lone_session if len(texts) == 1 else self._session

        def fill(at: slice) -> None:
            length, rows = batches[at.start]
            vectors[rows] = self._run([tokens[row] for row in rows], length, session)

        in_parallel(fill, len(batches), 1)
        return vectors

    def _tokens(self, text: str) -> list[int]:
        text = self._config.prompt + text
        return self._tokenizer.encode(text.lower() if self._config.lowercase else text).ids

    def _padded(self, length: int) -> int:
        return min(length + -length % _PADDING, self._config.max_tokens)

    def _run(self, batch: list[list[int]], length: int, session: Any = None) -> Singles:
        ids, mask, types = np.zeros((3, len(batch), length), np.int64)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens[:length], 1
        known = dict(zip(_INPUTS, (ids, mask, types), strict=True))
        inputs = {name: known[name] for name in self._inputs}
        (states,) = (session or self._session).run([self._output], inputs)
        if states.ndim == 3:  # one for each token
            states = _pooled(states, mask, self._config.pooling)
        return states / np.linalg.norm(states, axis=1, keepdims=True)


def _pooled(states: Singles, mask: Ints, mode: str) -> Singles:
    """A vector for each text, up to its scale: so a sum serves for every kind of mean."""
    weights = mask[:, :, None].astype(np.float32)
    match mode:
        case "cls":
            return states[:, 0]
        case "lasttoken":
            return states[np.arange(len(states)), mask.sum(axis=1) - 1]
        case "max":
            return np.where(weights, states, -np.inf).max(axis=1)
        case "weightedmean":
            weights *= weights.cumsum(axis=1)
    return np.sum(states * weights, axis=1)
