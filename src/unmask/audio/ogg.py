"""What an Ogg file's first and last pages tell (RFC 3533), and the decoders do not."""

from pathlib import Path

MAX_PAGE_BYTES = 65_307
CAPTURE = b"OggS\0"
FLAGS, SERIAL, SEGMENTS = 5, slice(14, 18), 26
FIRST, LAST = 2, 4


def has_one_stream(path: Path) -> bool:
    """Whether no other stream runs beside the first, or follows it."""
    with path.open("rb") as raw:
        head = raw.read(1024)
    second = head[_page_bytes(head) :]
    beside = second.startswith(CAPTURE) and bool(second[FLAGS:][:1]) and second[FLAGS] & FIRST
    return not beside and _last_page(path)[SERIAL] == head[SERIAL]


def has_end(path: Path) -> bool:
    """Whether the last page is whole, and is marked as the last."""
    page = _last_page(path)
    return len(page) >= _page_bytes(page) and bool(page[FLAGS] & LAST)


def _last_page(path: Path) -> bytes:
    with path.open("rb") as raw:
        raw.seek(max(path.stat().st_size - MAX_PAGE_BYTES, 0))
        tail = raw.read()
    return tail[tail.rfind(CAPTURE) :]


def _page_bytes(page: bytes) -> int:
    table_end = SEGMENTS + 1 + sum(page[SEGMENTS : SEGMENTS + 1])
    return table_end + sum(page[SEGMENTS + 1 : table_end])
