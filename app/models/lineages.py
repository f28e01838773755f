"""What a model shares with its retrains: the counter for topic ids, and the editors' changes."""

from typing import Self

from pydantic import model_validator
from sqlalchemy import Connection, delete, insert, select, update

from app.storage.sql import new_id
from app.storage.tables import lineages, topic_edits
from core.model.edits import Edit, TopicId, merge_chain
from core.options import Options


class LineageFile(Options):
    """In an export."""

    next_topic_id: TopicId = 0
    edits: dict[int, Edit] = {}

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if not all(0 <= topic_id < self.next_topic_id for topic_id in self.edits):
            raise ValueError("an edit names a topic that never was")
        ends = (merge_chain(self.edits, topic_id)[-1] for topic_id in self.edits)
        if any(self.edits.get(end, Edit()).merged_into is not None for end in ends):
            raise ValueError("merges run in a circle")
        return self


def create_lineage(connection: Connection, state: LineageFile) -> str:
    lineage_id = new_id()
    connection.execute(insert(lineages).values(id=lineage_id, next_topic_id=state.next_topic_id, revision=0))
    for topic_id, edit in state.edits.items():
        save_edit(connection, lineage_id, topic_id, edit)
    return lineage_id


def read_lineage(connection: Connection, lineage_id: str) -> LineageFile:
    counter = connection.execute(select(lineages.c.next_topic_id).where(lineages.c.id == lineage_id)).scalar_one()
    return LineageFile(next_topic_id=counter, edits=load_edits(connection, lineage_id)[1])


def take_topic_ids(connection: Connection, lineage_id: str, count: int) -> list[int]:
    advance = update(lineages).where(lineages.c.id == lineage_id).values(next_topic_id=lineages.c.next_topic_id + count)
    end = connection.execute(advance.returning(lineages.c.next_topic_id)).scalar_one()
    return list(range(end - count, end))


def load_edits(connection: Connection, lineage_id: str, lock: bool = False) -> tuple[int, dict[int, Edit]]:
    """With a number that changes whenever they do."""
    query = select(lineages.c.revision).where(lineages.c.id == lineage_id)
    revision = connection.scalar(query.with_for_update(key_share=True) if lock else query) or 0
    own = select(*topic_edits.c["topic_id", "edit"]).where(topic_edits.c.lineage_id == lineage_id)
    rows = connection.execute(own.order_by(topic_edits.c.topic_id))
    return revision, {topic_id: Edit.model_validate(edit) for topic_id, edit in rows}


def save_edit(connection: Connection, lineage_id: str, topic_id: int, edit: Edit) -> None:
    key = {"lineage_id": lineage_id, "topic_id": topic_id}
    connection.execute(delete(topic_edits).filter_by(**key))
    if fields := edit.model_dump(exclude_none=True):
        connection.execute(insert(topic_edits).values(**key, edit=fields))
    connection.execute(update(lineages).where(lineages.c.id == lineage_id).values(revision=lineages.c.revision + 1))
