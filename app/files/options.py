"""What a caller may say about a file, and what an operator may limit."""

from pydantic import BaseModel, ConfigDict, Field

NO_FIELD = "-"
_NAMING = f"A column's name, or a dotted path in JSON. Found when absent; `{NO_FIELD}` means there is none."


class ReadOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text_field: str | None = Field(None, description=f"Where the text is. {_NAMING}")
    id_field: str | None = Field(None, description=f"Where the document's id is. {_NAMING}")
    title_field: str | None = Field(None, description=f"Where the title is. {_NAMING}")
    date_field: str | None = Field(None, description=f"Where the date is. {_NAMING}")
    label_field: str | None = Field(None, description=f"Where the known category is. {_NAMING}")
    encoding: str | None = Field(None, description="Such as `utf-8`, `cp1252` or `gb18030`. Detected when absent.")
    day_first: bool | None = Field(
        None, description="True if 01/02/2024 is 1 February, false if it is 2 January. Needed when no date shows which."
    )
    one_per_line: bool = Field(False, description="Take each line of a plain text file as a document of its own.")

    def named_fields(self) -> dict[str, str]:
        """The caller's choices, by role."""
        return {key.removesuffix("_field"): name for key, name in self if key.endswith("_field") and name}


class ReadLimits(BaseModel):
    max_unpacked_bytes: int = Field(
        8_000_000_000, gt=0, description="Bytes that the zip and gzip archives of one upload may unpack to."
    )
    max_archive_members: int = Field(200_000, gt=0, description="Files in the archives of one upload.")
    max_nesting: int = Field(4, gt=0, description="Levels of archives inside archives.")
    max_document_characters: int = Field(
        5_000_000, gt=0, description="Characters in one document's title, text and tokens."
    )
    max_parsed_bytes: int = Field(
        250_000_000,
        gt=0,
        description="Size of what is parsed in one piece: a line of CSV or JSON Lines, or a file in another format.",
    )
    max_sheet_cells: int = Field(
        20_000_000, gt=0, description="Rows times columns of one Excel sheet, up to its last filled cell."
    )
