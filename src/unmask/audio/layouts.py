"""Which loudspeaker each channel belongs to. Arrays always have the order that WAV files have."""

Layout = tuple[str, ...]
"""A name for each channel, or nothing for mono, stereo and channels without a place."""
SPEAKERS = (
    *("FL", "FR", "FC", "LFE", "BL", "BR", "FLC", "FRC", "BC", "SL", "SR"),
    *("TC", "TFL", "TFC", "TFR", "TBL", "TBC", "TBR"),
)


def in_order(names: list[str]) -> tuple[Layout, list[int]]:
    """The layout of channels with these names, and the indices that put them in its order."""
    indices = list(range(len(names)))
    if len(names) <= 2 or len(set(names) & set(SPEAKERS)) < len(names):
        return (), indices
    indices.sort(key=lambda index: SPEAKERS.index(names[index]))
    return tuple(names[index] for index in indices), indices


def channel_mask(layout: Layout) -> int:
    return sum(1 << SPEAKERS.index(name) for name in layout)


def surround_variants(layout: Layout) -> list[Layout]:
    """The layout, and then its twin: codecs call the one pair of surrounds "side" or "back"."""
    twins = {"SL": "BL", "SR": "BR", "BL": "SL", "BR": "SR"}
    twin = tuple(twins.get(name, name) for name in layout)
    return [layout, twin] if len(twins.keys() & set(layout)) == 2 else [layout]
