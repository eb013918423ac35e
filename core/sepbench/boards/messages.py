"""Records to protobuf messages and back. Their fields have the same names."""

from collections.abc import Mapping
from typing import Any, TypeVar

from google.protobuf.message import Message

from sepbench.records import Record

AnyRecord = TypeVar("AnyRecord", bound=Record)
AnyMessage = TypeVar("AnyMessage", bound=Message)


def to_message(record: Record, kind: type[AnyMessage]) -> AnyMessage:
    return kind(**record.model_dump())


def to_record(message: Message, kind: type[AnyRecord]) -> AnyRecord:
    return kind.model_validate(_plain(message))


def _plain(value: Any) -> Any:
    # json_format would do, but takes several times as long over a large board.
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Message):
        return {
            field.name: None
            if field.has_presence and not value.HasField(field.name)
            else _plain(getattr(value, field.name))
            for field in value.DESCRIPTOR.fields
        }
    if isinstance(value, Mapping):
        return {key: _plain(value[key]) for key in sorted(value)}
    return list(map(_plain, value)) if value and isinstance(value[0], Message) else value[:]
