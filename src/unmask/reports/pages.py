"""Self-contained HTML pages. Every template extends `base.html`, and all text is escaped."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined

from unmask.core.files import PathLike, atomic_path


def data_uri(content: bytes, media_type: str) -> str:
    """A picture or sound as a `src` attribute. Templates have it as a filter."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def render_page(template: str, /, **values: object) -> str:
    """Fill in a file of `reports/templates`."""
    environment = Environment(
        loader=PackageLoader("unmask.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_uri"] = data_uri
    return environment.get_template(template).render(values)


def write_page(path: PathLike, template: str, /, **values: object) -> None:
    """Fill in a template and write it atomically."""
    page = render_page(template, **values)
    with atomic_path(path) as partial:
        partial.write_text(page, encoding="utf-8", errors="backslashreplace")
