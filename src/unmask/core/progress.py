"""How long jobs report progress without printing."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    """Wraps an iterable of `total` items and passes them on, as `rich.progress.track` does."""

    def __call__(
        self, items: Iterable[Item], description: str, total: int, /
    ) -> Iterator[Item]: ...


def silent(items: Iterable[Item], description: str, total: int, /) -> Iterator[Item]:
    """Report nothing."""
    return iter(items)
