"""What every encoder shares."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from engine._compute.arrays import Floats, Ints
from engine.tables import Dataset, Schema, Values


class ColumnEncoder:
    """Encodes all the columns of its type at once, as the training rows showed them."""

    sources: Ints  # for each encoded feature, its column
    shares_scale = False  # whether its features are already on one scale, which must be kept

    @classmethod
    def fit(cls, data: Dataset, columns: Ints) -> Self:
        raise NotImplementedError

    def encode(self, values: Values) -> Floats:
        raise NotImplementedError

    def names(self, schema: Schema) -> list[str]:
        raise NotImplementedError

    def listed(self, schema: Schema) -> tuple[list[str], csr_array]:
        """The features that `/metric` lists, and the linear map from those to the encoded ones."""
        return self.names(schema), eye_array(len(self.sources), format="csr")

    def categories(self, column: int) -> NDArray[Any]:
        """The codes in a column whose names it needs."""
        return np.empty(0)
