"""Every refusal that the engine makes. The `code` is the one that the service reports."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from engine.notices import Remedy, api_detail


class NearmarginError(Exception):
    """The root of the tree. Its message names the cause and says what to do."""

    code: str

    def __init__(
        self,
        finding: str,
        *,
        values: Mapping[str, Any] | None = None,
        remedies: Sequence[Remedy] = (),
        **place: Any,
    ) -> None:
        """The `place` at fault, where there is one: an `option`, a `row` or a `column`."""
        self.finding, self.values, self.remedies = finding, dict(values or {}), list(remedies)
        self.place = {key: value for key, value in place.items() if value is not None}
        super().__init__(api_detail(finding, self.values | self.place, remedies))

    @property
    def document(self) -> dict[str, Any]:
        """Plain data, as the service stores it and sends it."""
        document = {"code": self.code, "detail": str(self), **self.place}
        if self.finding != str(self):
            remedies = [asdict(remedy) for remedy in self.remedies]
            document |= {"finding": self.finding, "values": self.values, "remedies": remedies}
        return document


class InvalidData(NearmarginError, ValueError):
    code = "invalid_data"


class InvalidOption(NearmarginError, ValueError):
    code = "invalid_option"


class AmbiguousFile(NearmarginError, ValueError):
    code = "ambiguous_file"


class Unreadable(NearmarginError, ValueError):
    code = "unreadable_body"


class TooLarge(NearmarginError, ValueError):
    code = "too_large"


class ArtifactDamaged(NearmarginError):
    code = "artifact_damaged"
