"""What a caller is told about how an upload was read."""

from pydantic import BaseModel, Field

MAX_LISTED = 100


class Part(BaseModel):
    """How one file, sheet or archive member was read."""

    name: str
    format: str
    encoding: str | None = None
    delimiter: str | None = None
    header_row: int | None = Field(None, description="The row that names the columns. Rows above it are not read.")
    fields: dict[str, str] = Field({}, description="The column chosen for each of text, id, title, date and label.")
    documents: int = 0


class Skipped(BaseModel):
    place: str
    reason: str


class FileReport(BaseModel):
    format: str = Field("", description="The format of the upload itself, such as `csv` or `zip`.")
    encoding: str | None = Field(None, description="That of the first part, as are `delimiter` and `fields`.")
    delimiter: str | None = None
    fields: dict[str, str] = Field({}, description="The column chosen for each of text, id, title, date and label.")
    parts: list[Part] = Field([], description=f"The first {MAX_LISTED} files, sheets or archive members read.")
    num_parts: int = 0
    rows_read: int = Field(0, description="Documents plus `num_skipped`. Blank rows and headers do not count.")
    skipped: list[Skipped] = Field([], description=f"The first {MAX_LISTED} rows or members that gave no document.")
    num_skipped: int = 0
    notes: list[str] = Field([], description="What was read with a doubt, and what to do about it.")

    def add_part(self, part: Part) -> None:
        if not self.parts:
            self.encoding = part.encoding
            self.delimiter = part.delimiter
            self.fields = part.fields
        self.num_parts += 1
        if len(self.parts) < MAX_LISTED:
            self.parts.append(part)

    def skip(self, place: str, reason: str) -> None:
        self.rows_read += 1
        self.num_skipped += 1
        if len(self.skipped) < MAX_LISTED:
            self.skipped.append(Skipped(place=place, reason=reason))

    def note(self, text: str) -> None:
        if len(self.notes) < MAX_LISTED:
            self.notes.append(text)
