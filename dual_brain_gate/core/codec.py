"""Records to and from plain JSON values."""

from functools import cache
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

T = TypeVar("T")
_hints = cache(get_type_hints)


def encode(value: Any) -> Any:
    if hasattr(value, "_fields"):
        return {name: encode(item) for name, item in zip(value._fields, value, strict=True)}
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    return value


def decode(shape: type[T], data: Any) -> T:
    """Unknown fields are ignored and missing ones take their defaults, so that records can grow."""
    value: T = _decode(shape, data)
    return value


def _decode(shape: Any, data: Any) -> Any:
    if hasattr(shape, "_fields"):
        hints = _hints(shape)
        return shape(**{name: _decode(hints[name], data[name]) for name in shape._fields if name in data})
    if get_origin(shape) is tuple:
        return tuple(_decode(get_args(shape)[0], item) for item in data)
    return data
