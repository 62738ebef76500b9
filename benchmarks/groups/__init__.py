"""One module a group. Each offers `cases(full)`, which yields `timing.Case`s."""

GROUPS = (
    "front_end",
    "linear_ams",
    "metrics",
    "enhance",
    "log_mmse",
    "train",
    "general",
    "live",
    "stimuli",
)
