"""What a caller can say about text."""

from typing import Annotated

from pydantic import Field, field_validator

from core.options import WITHOUT_NUL, Count, Number, Options
from core.text.languages import LANGUAGES, MOST_LANGUAGES

Words = Annotated[list[Annotated[str, Field(max_length=200), WITHOUT_NUL]], Field(max_length=10_000)]


class TextOptions(Options):
    language: str | Annotated[list[str], Field(min_length=1, max_length=MOST_LANGUAGES)] = Field(
        "auto", description="An ISO 639-1 code, which picks the stop list, several of them, or `auto`."
    )
    stop_words: Words = Field([], description="Words or phrases to drop, besides the language's list.")
    keep_words: Words = Field([], description="Words or phrases that no stop list or pruning may drop.")
    min_df: Count | None = Field(
        None, ge=1, description="Drop words in fewer documents than this. By default it grows with the corpus."
    )
    max_df: Number | None = Field(
        None, gt=0, le=1, description="Drop words in more than this share of documents. By default 0.7, or 1 if small."
    )
    max_vocabulary: Count = Field(100_000, ge=1, le=2_000_000, description="Keep at most this many words.")
    phrases: bool = Field(True, description='Treat pairs such as "prime minister" as one word.')
    lemmatize: bool = Field(False, description='Reduce words to their dictionary form. It turns "united" into "unite".')
    deduplicate: bool = Field(True, description="Train on one of each group of near-copies, and drop boilerplate.")

    @field_validator("language")
    @classmethod
    def _has_stop_list(cls, language: str | list[str]) -> str | list[str]:
        if language != "auto" and not LANGUAGES.issuperset([language] if isinstance(language, str) else language):
            raise ValueError(f"use auto or one of {', '.join(sorted(LANGUAGES))}")
        return language
