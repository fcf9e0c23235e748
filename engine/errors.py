"""Every refusal that the engine makes. The `code` is the one that the service reports."""


class NearmarginError(Exception):
    """The root of the tree. Its message names the cause and says what to do."""

    code: str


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
