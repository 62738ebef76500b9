"""Checking that an ONNX graph is only arithmetic on the numbers that it holds.

ONNX Runtime has no switch against reading other files, and the onnx package is not installed with
this one. So the few fields that matter are read here, by their numbers in onnx.proto.
"""

from collections.abc import Iterator
from typing import Any

from unmask.core.errors import UnmaskError

MAX_FIELDS = 200_000
_TEXT_TYPE = 8
# The fields that hold further messages: a model's graph, its nodes and weights, and so on.
_INNER = {
    ("model", 7): "graph",
    ("graph", 1): "node",
    ("graph", 5): "tensor",
    ("node", 5): "attribute",
    ("attribute", 5): "tensor",
    ("attribute", 10): "tensor",
}
_REFUSED = {
    ("model", 25): "defines functions of its own",
    ("graph", 15): "holds sparse weights",
    ("attribute", 6): "holds a loop or a branch",
    ("attribute", 11): "holds a loop or a branch",
    ("attribute", 22): "holds sparse weights",
    ("attribute", 23): "holds sparse weights",
    ("tensor", 13): "refers to other files",
}


def check_structure(graph: bytes) -> list[bytes]:
    """Refuse a graph that is more than data. Gives the names of the values that it computes."""
    names, attribute = [], b""
    for count, (message, number, value) in enumerate(_walk("model", memoryview(graph))):
        if count > MAX_FIELDS:
            raise _refusal(f"has more than {MAX_FIELDS:,} parts")
        if (message, number) in _REFUSED:
            raise _refusal(_REFUSED[message, number])
        match message, number:
            case "node", 2 if value:
                names.append(bytes(value))
            case "node", 7 if value not in (b"", b"ai.onnx"):
                raise _refusal("uses operators from outside the ONNX standard")
            case "attribute", 1:
                attribute = bytes(value)
                if attribute.startswith(b"value_string"):
                    raise _refusal("holds text")
            # Text lies outside the memory that ONNX Runtime counts.
            case "tensor", 2 if value == _TEXT_TYPE:
                raise _refusal("holds text")
            case "attribute", 3 if attribute == b"to" and value == _TEXT_TYPE:
                raise _refusal("holds text")
    return names


def with_outputs(graph: bytes, names: list[bytes]) -> bytes:
    """The graph with more outputs. Protocol buffers merge messages that follow one another."""
    return graph + _field(7, b"".join(_field(12, _field(1, name)) for name in names))


def _refusal(reason: str) -> UnmaskError:
    return UnmaskError(f"the model's network {reason}, which a model file may not")


def _walk(message: str, data: memoryview) -> Iterator[tuple[str, int, Any]]:
    """Each field as (message, number, value), with those of the messages inside it."""
    position = 0
    while position < len(data):
        tag, position = _number(data, position)
        number, kind = divmod(tag, 8)
        value: Any
        if kind in (0, 2):
            value, position = _number(data, position)
        if kind != 0:
            size = value if kind == 2 else {1: 8, 5: 4}.get(kind, len(data))
            value, position = data[position : position + size], position + size
        if position > len(data) or (kind != 2 and (message, number) in _INNER):
            raise UnmaskError("the model's network is damaged")
        yield message, number, value
        if inner := _INNER.get((message, number)):
            yield from _walk(inner, value)


def _number(data: memoryview, start: int) -> tuple[int, int]:
    """A varint, cut to 32 bits as ONNX Runtime cuts tags and types, and where it ends."""
    value = 0
    for index, byte in enumerate(data[start : start + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value & 0xFFFF_FFFF, start + index + 1
    raise UnmaskError("the model's network is damaged")


def _field(number: int, content: bytes) -> bytes:
    size, head = len(content), [8 * number + 2]
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content
