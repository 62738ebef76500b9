"""Running a test: the pages, their server, and the rules of a sitting."""
