"""A slice remembers where it came from, so that writes to it can go there too, as they would through a view."""

from __future__ import annotations

import weakref
from typing import Any

# Weak references to the first tensor of a chain of slices and to the last but one, the last key, and the link before.
# They are weak so that a slice does not keep a large tensor alive, which nobody could look at anyway.
Link = tuple[Any, Any, Any, Any]


def link(whole: Any, key: Any) -> Link:
    """For whole[key]."""
    own, earlier = weakref.ref(whole), getattr(whole, "_part_of", None)
    return (own, own, key, None) if earlier is None or earlier[0]() is None else (earlier[0], own, key, earlier)


def _resolved(found: Link | None) -> tuple[Any, Any] | None:
    if found is None:
        return None
    _, reference, key, earlier = found
    if (whole := reference()) is not None:
        return whole, key
    above = _resolved(earlier)
    return above and (above[0][above[1]], key)


def whole_and_key(x: Any) -> tuple[Any, Any] | None:
    """The tensor of which x is a part and the key that gave it, if that tensor can still be seen."""
    return _resolved(getattr(x, "_part_of", None))
