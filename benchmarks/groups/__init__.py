"""One module a group. Each offers `cases(full)`, which yields `timing.Case`s."""

GROUPS = (
    "front_end",
    "metrics",
    "enhance",
    "train",
    "stimuli",
)
