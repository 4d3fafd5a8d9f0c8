"""Builds protobuf classes from a table, so that no generated code ties us to one protobuf release."""

from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Fields: TypeAlias = dict[str, tuple[int, str]]
"""Each field's number and type. A type in brackets is repeated."""


def message_classes(messages: Mapping[str, Fields], *, one_of: Collection[str] = ()) -> dict[str, Any]:
    """A proto3 class for each message. Those named in `one_of` hold one field at a time, as `call`."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="cometbft.proto", package="cometbft", syntax="proto3")
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        if name in one_of:
            message.oneof_decl.add(name="call")
        for field_name, (number, written) in fields.items():
            kind = written.strip("[]")
            label = kinds.LABEL_OPTIONAL if kind == written else kinds.LABEL_REPEATED
            field = message.field.add(name=field_name, number=number, label=label)
            if kind[0].isupper():
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".cometbft.{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
            if name in one_of:
                field.oneof_index = 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {
        name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"cometbft.{name}"))
        for name in messages
    }
