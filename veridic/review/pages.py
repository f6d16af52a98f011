"""Self-contained HTML pages from the templates. Every value is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from veridic.errors import UsageError
from veridic.files import drafted, require_ours

TEMPLATES = Path(__file__).with_name("templates")


def require_page(path: Path) -> None:
    require_ours(path, b'<meta name="generator" content="Veridic">', "a report of Veridic's")


def write_page(template: Path, path: Path, **values: Any) -> None:
    """Render `template` to `path`, which appears whole or not at all."""
    loader = FileSystemLoader([template.parent, TEMPLATES])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    # A stored row can hold half a surrogate pair, which UTF-8 cannot encode.
    page = templates.get_template(template.name).render(**values).encode(errors="backslashreplace")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with drafted(path) as draft:
            draft.write_bytes(page)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
