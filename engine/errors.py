"""Every refusal that the engine makes. The `code` is the one that the service reports."""

import re


class NearmarginError(Exception):
    """The root of the tree. Its message names the cause and says what to do."""

    code: str

    def __init__(self, *message: object, **place: str | int | None) -> None:
        """The `place` at fault, where there is one: an `option`, a `row` or a `column`."""
        super().__init__(*message)
        self.place = {key: value for key, value in place.items() if value is not None}


class InvalidData(NearmarginError, ValueError):
    code = "invalid_data"


class InvalidOption(NearmarginError, ValueError):
    """Unless it is given, the option at fault is the first that the message names."""

    code = "invalid_option"

    def __init__(self, *message: object, **place: str | int | None) -> None:
        super().__init__(*message, **place)
        if named := re.search(r"`([a-z_]+)(\.\w+)?`", str(self)):
            self.place.setdefault("option", named[1])


class AmbiguousFile(NearmarginError, ValueError):
    code = "ambiguous_file"


class Unreadable(NearmarginError, ValueError):
    code = "unreadable_body"


class TooLarge(NearmarginError, ValueError):
    code = "too_large"


class ArtifactDamaged(NearmarginError):
    code = "artifact_damaged"
