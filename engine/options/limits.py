"""The sizes past which input is refused."""

from pydantic import BaseModel, Field

from engine.errors import TooLarge


class Limits(BaseModel):
    max_file_bytes: int = Field(2**31, ge=1, description="bytes in a file")
    max_json_bytes: int = Field(2**28, ge=1, description="bytes in a JSON body")
    max_feedback_bytes: int = Field(2**24, ge=1, description="bytes of feedback in one call")
    max_json_depth: int = Field(32, ge=1, description="levels of JSON nesting")
    max_workbook_cells: int = Field(20_000_000, ge=1, description="cells in a sheet's range")
    max_training_rows: int = Field(10_000_000, ge=1, description="training rows")
    max_features: int = Field(10_000, ge=1, description="features")
    max_classes: int = Field(10_000, ge=1, description="classes")
    max_predict_rows: int = Field(1_000_000, ge=1, description="rows in one call")
    max_answer_values: int = Field(100_000_000, ge=1, description="values in one answer")

    def enforce(self, limit: str, amount: int) -> None:
        if amount > (allowed := getattr(self, limit)):
            what = Limits.model_fields[limit].description
            raise TooLarge(
                f"The limit on {what} is {allowed:,}, and this has at least {amount:,}. "
                f"Send less, or raise NEARMARGIN_{limit.upper()}."
            )
