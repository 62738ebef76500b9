"""Names for the things that users can add: stages, recipes and measures."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

from unmask.core.errors import UnmaskError

Entry = TypeVar("Entry")
Added = TypeVar("Added")


class Registry(Mapping[str, Entry], Generic[Entry]):
    """Entries by name, in any letter case. Each is imported when it is first asked for.

    They come from three places: `built_in`, as "module:attribute"; calls of `register`; and the
    entry points of installed packages in the group "unmask.<kind>s". A name is only ever looked up
    among these, so whoever supplies it cannot make other code run.
    """

    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        self.kind = kind
        self._built_in = dict(built_in)
        self._loaded: dict[str, Entry] = {}

    def register(self, name: str) -> Callable[[Added], Added]:
        """A decorator that adds a function or class under `name`, and leaves it as it is.

        Defining it again, as a notebook does, replaces it. Another's name cannot be taken.
        """
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]*", name):
            raise UnmaskError(f'give the {self.kind} a name such as "my-{self.kind}", not {name!r}')

        def add(entry: Any) -> Any:
            key = name.lower()
            holder = _place(self._loaded[key]) if key in self._loaded else _place(entry)
            if key in self._built_in or holder != _place(entry):
                raise UnmaskError(f"there is a {self.kind} {name!r} already; choose another name")
            self._loaded[key] = entry
            return entry

        return add

    def find(self, name: str) -> Entry:
        """As indexing, but an unknown name gets a message that lists the known ones."""
        if name not in self:
            raise UnmaskError(f"there is no {self.kind} {name!r}; choose from {', '.join(self)}")
        return self[name]

    def name_of(self, entry: object) -> str | None:
        """The name that a function or class is registered under. It imports nothing."""
        place = _place(entry)
        known = self._built_in | {name: _place(one) for name, one in self._loaded.items()}
        if place not in known.values():
            known = _installed(self.kind)
        return next((name for name, target in known.items() if target == place), None)

    def __getitem__(self, name: str) -> Entry:
        key = name.lower()
        if key in self._built_in:
            return resolve_name(self._built_in[key])
        if key not in self._loaded:
            target = _installed(self.kind)[key]
            try:
                self._loaded[key] = resolve_name(target)
            except (ImportError, AttributeError) as error:
                raise UnmaskError(
                    f"the {self.kind} {key!r} of an installed package, {target}, cannot be "
                    f"imported ({error}); repair or uninstall that package"
                ) from error
        return self._loaded[key]

    def __contains__(self, name: object) -> bool:
        key = str(name).lower()
        return key in self._built_in or key in self._loaded or key in _installed(self.kind)

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self._built_in, *_installed(self.kind), *self._loaded]))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _place(entry: object) -> str:
    named: Any = entry if hasattr(entry, "__qualname__") else type(entry)
    return f"{named.__module__}:{named.__qualname__}"


@cache
def _installed(kind: str) -> dict[str, str]:
    from importlib.metadata import entry_points  # It takes 20 ms, which built-in names never need.

    points = sorted(entry_points(group=f"unmask.{kind}s"), key=lambda point: point.name.lower())
    return {point.name.lower(): point.value for point in points}
