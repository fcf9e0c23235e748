"""Parameters, declared once for scikit-learn, for validation and for the API's schema."""

import dataclasses
import functools
from typing import Any, dataclass_transform

from pydantic import ConfigDict, create_model
from sklearn.base import BaseEstimator

from engine.options.base import Options, parse


@dataclass_transform(kw_only_default=True, eq_default=False)
class Estimator(BaseEstimator):
    """A scikit-learn estimator whose annotated class attributes are its parameters."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        dataclasses.dataclass(cls, kw_only=True, eq=False, repr=False)

    @classmethod
    @functools.cache
    def schema(cls) -> type[Options]:
        """The parameters that a request may set. The seed is an option of the whole job."""
        fields: dict[str, Any] = {
            field.name: (field.type, field.default)
            for field in dataclasses.fields(cls)
            if field.name != "random_state"
        }
        summary = (cls.__doc__ or "").partition("\n")[0]
        unwritten = ConfigDict(use_attribute_docstrings=False)  # a search for its source is slow
        name = f"{cls.__name__}Params"
        return create_model(name, __base__=Options, __config__=unwritten, __doc__=summary, **fields)

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.schema().model_fields}

    def _check_parameters(self) -> None:
        parse(self.schema(), self.settings())
