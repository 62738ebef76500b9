"""The site's settings. It is read from disk, so it may load nothing from a network."""

import unmask

project, release = "unmask", unmask.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
smartquotes = False  # Docstrings quote strings that readers will copy.
default_role = "literal"  # Docstrings put code in single backticks.

autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_typehints = "none"
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"

html_theme, html_title = "furo", "unmask"
html_static_path, html_css_files = ["_static"], ["site.css"]
html_copy_source = html_show_copyright = html_show_sphinx = False
html_show_search_summary = False  # Browsers refuse to fetch the excerpts from a file:// address.
