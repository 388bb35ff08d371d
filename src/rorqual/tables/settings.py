"""Settings shared by the commands that read other people's tables."""

from typing import Literal

from pydantic import Field

from rorqual.settings import Settings

DateOrder = Literal["dmy", "mdy", "ymd"]


class TableSettings(Settings):
    """How to read a table whose columns or dates are not written our way."""

    column: dict[str, str] = Field(
        default_factory=dict,
        description="Read a table's column as one of ours: OURS=THEIRS. time=date+time joins two.",
    )
    date_order: DateOrder | None = Field(
        default=None,
        description="How to read dates such as 01/02/03, where the column does not settle it.",
    )
