"""Running a sentence encoder with onnxruntime."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from engine._compute.arrays import slices
from engine._compute.threads import in_parallel

MOST_TOKENS = 512
_BATCH_TOKENS = 512
_PADDING = 4  # a text is padded to a multiple of this, whatever else is in its batch
_PROBES = ["a b", "zebra !", "7 the"]


class SentenceEncoder:
    """A vector is the same to the last bit in any batch, since an answer must be."""

    def __init__(self, graph: bytes, tokenizer: bytes) -> None:
        import onnxruntime  # slow to import, and most processes never meet text
        import tokenizers

        splitter = tokenizers.Tokenizer.from_str(tokenizer.decode())
        splitter.padding, splitter.truncation = None, tokenizers.Truncation(max_length=MOST_TOKENS)
        self._tokenizer = splitter.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # batches share the cores, on the kernels' own pool
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        # A quantised graph scales each tensor by its whole batch, so it takes one text at a time.
        probes = [self._tokenizer.encode(text).ids for text in _PROBES]
        alone = np.vstack([self._run([tokens], 8) for tokens in probes])
        self._batches, self.width = np.array_equal(alone, self._run(probes, 8)), alone.shape[1]

    def embed(self, texts: list[str]) -> NDArray[np.float16]:
        """Vectors of length 1."""
        tokens, by_length = [self._tokenizer.encode(text).ids for text in texts], defaultdict(list)
        for at, own in enumerate(tokens):
            by_length[len(own) + -len(own) % _PADDING].append(at)
        batches = [
            (length, rows[at])
            for length, rows in by_length.items()
            for at in slices(len(rows), max(1, _BATCH_TOKENS // length * self._batches))
        ]
        vectors = np.empty((len(texts), self.width), np.float16)

        def fill(at: slice) -> None:
            length, rows = batches[at.start]
            vectors[rows] = self._run([tokens[row] for row in rows], length)

        in_parallel(fill, len(batches), 1)
        return vectors

    def _run(self, batch: list[list[int]], length: int) -> NDArray[np.float32]:
        ids, mask, types = np.zeros((3, len(batch), length), np.int64)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens[:length], 1
        known = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        (states,) = self._session.run([self._output], {name: known[name] for name in self._inputs})
        if states.ndim == 3:  # one for each token
            states = np.sum(states * mask[:, :, None].astype(np.float32), axis=1)
        return states / np.linalg.norm(states, axis=1, keepdims=True)
