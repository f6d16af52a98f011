"""A PDF's text, a passage for each page, so that a quote can name its page."""

import logging
from pathlib import Path

from veridic.errors import UsageError
from veridic.types import Passage

log = logging.getLogger(__name__)


def read_pages(path: Path, name: str) -> list[Passage]:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(path) as document:
            texts = [page.get_textpage().get_text_range() for page in document]
    except pypdfium2.PdfiumError as error:
        raise UsageError(f"Cannot read {path} as a PDF: {error}") from None
    except OSError:
        raise UsageError(f"Cannot read {path}. Check the path.") from None
    if blank := sum(not text.strip() for text in texts):
        log.warning("%d of the %d pages of %s hold no text. Scanned pages need OCR first.", blank, len(texts), path)
    pages = ((number, _flowing(text)) for number, text in enumerate(texts, 1) if text.strip())
    return [Passage(text=text, source=f"{name}, page {number}") for number, text in pages]


def _flowing(text: str) -> str:
    """A page's lines end wherever they were full, and not with sentences. PDFium marks a hyphen that broke a word."""
    return " ".join(text.replace("\ufffe", "").replace("\x02", "").split())
