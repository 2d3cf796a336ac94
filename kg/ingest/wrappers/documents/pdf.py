"""Read the text layer of PDF files."""

import logging

from kg.ingest.wrappers.documents.prose import LONGEST_READ, document_reading, listed_keywords
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading, Remark

_MOST_PAGES = 200
_LONGEST_TITLE = 120


class Pdf(Wrapper):
    name = "pdf"
    extensions = ("pdf",)
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return source.head.startswith(b"%PDF-")

    def read(self, source: Source) -> Reading:
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)
        try:
            with source.in_place() as stream:
                file = pypdf.PdfReader(stream)
                if file.is_encrypted and not file.decrypt(""):
                    raise Unreadable("the PDF file is protected by a password")
                pages, text = len(file.pages), ""
                for page in file.pages[: _MOST_PAGES if source.options.statistics else 0]:
                    if len(text) <= LONGEST_READ:
                        text += page.extract_text() + "\n"
                stated = file.metadata or pypdf.DocumentInformation()
                title, keywords = (each if isinstance(each, str) else "" for each in (stated.title, stated.keywords))
        except pypdf.errors.PyPdfError as error:
            raise Unreadable(f"not a readable PDF file: {error}") from error
        first = text.lstrip().partition("\n")[0]
        title = title.strip() or (first if len(first) <= _LONGEST_TITLE else "")
        reading = document_reading("pdf", text, source.options, title=title, keywords=listed_keywords(keywords))
        reading.facets = {"pages": str(pages)}
        if source.options.statistics and not text.strip():
            reading.remarks.append(Remark("The pages hold no text; they may be scanned."))
        elif source.options.statistics and pages > _MOST_PAGES:
            reading.remarks.append(Remark(f"Only the first {_MOST_PAGES} pages are read."))
        return reading
