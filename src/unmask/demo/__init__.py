"""A demonstration that needs no data and no network."""

PAGE = "index.html"
