"""Reads the push form: which document it sends and under what name, and what to fill in when it comes back."""

import hashlib
from dataclasses import dataclass

from flask import request

from kg.endpoint.web import forms
from kg.model.errors import BadInput

_SHOWN_BYTES = 1 << 20


@dataclass(frozen=True)
class PushForm:
    text: str = ""
    name: str = ""
    upload: forms.Upload | None = None
    is_upload_lost: bool = False
    is_default_name: bool = False
    """Whether the name came with the document, and was not typed. It must not pass to the next file."""

    def content(self) -> bytes:
        if self.is_upload_lost:
            raise BadInput("the file that you uploaded is no longer kept, so nothing was done", "Choose it again.")
        if self.upload and self.text.strip():
            cause = f"there is both a text and the file {self.upload.name}, so nothing was done"
            raise BadInput(cause, "Clear the text, or untick the file.")
        if not self.upload and not self.text.strip():
            raise BadInput("there is no document", "Paste one, or choose a file.")
        return self.upload.content if self.upload else self.text.encode()

    def refilled(self) -> dict[str, object]:
        """Return the fields of the next form. A file goes into the text area if it can, and is otherwise kept."""
        opened = _editable(self.upload.content) if self.upload and not self.text.strip() else None
        kept = self.upload if opened is None else None
        is_opened = opened is not None or _is_from_file(self.text)
        text = self.text if opened is None else opened
        return {
            "text": text,
            "opened": _digest(text) if is_opened else "",
            "kept": kept,
            "key": forms.keep_upload(kept) if kept else "",
            "name": self.name,
            "default_name": self.name if self.is_default_name else "",
        }


def read_form() -> PushForm:
    """Read the request. A newly chosen file takes the place of an earlier one, with the name and text that it gave."""
    fields, file = request.form, request.files.get("file")
    text, name = fields.get("document", "").replace("\r\n", "\n"), fields.get("name", "").strip()
    is_default_name = bool(name) and name == fields.get("default_name")
    if file:
        upload = forms.Upload(file.filename or "", file.read())
        text = "" if _is_from_file(text) else text
        is_default_name = is_default_name or not name
        return PushForm(text, upload.name if is_default_name else name, upload, is_default_name=is_default_name)
    if "kept" in fields:
        kept = forms.kept_upload(fields["kept"])
        return PushForm(text, name, kept, kept is None, is_default_name)
    if is_default_name and "had_file" in fields:  # it was unticked, and its name goes with it
        return PushForm(text)
    return PushForm(text, name, is_default_name=is_default_name)


def _is_from_file(text: str) -> bool:
    return _digest(text) == request.form.get("opened")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _editable(content: bytes) -> str | None:
    """Decode a file for the text area, or return None if that could not give it back as it was, but for line ends."""
    try:
        text = content.decode("utf-8-sig").replace("\r\n", "\n") if len(content) <= _SHOWN_BYTES else None
    except UnicodeDecodeError:
        return None
    return None if text is None or "\0" in text or "\r" in text else text
