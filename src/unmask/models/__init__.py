"""The assembled path, its file format and the driver that runs it."""
