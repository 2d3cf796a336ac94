"""Sends a message by SMTP, as plain text."""

import os
import re
import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import unquote

from kg.events.alerts.messages import Message
from kg.model.errors import BadInput, KgError
from kg.model.hosts import is_loopback
from kg.model.settings import MailSettings, Settings

_ADDRESS = re.compile(r"[A-Za-z0-9._%+'=-]+@[A-Za-z0-9.-]+")
_IMPLICIT_TLS = 465


def recipients(url: str) -> list[str]:
    addresses = [each.strip() for each in unquote(url.partition(":")[2]).split(",")]
    if not all(map(_ADDRESS.fullmatch, addresses)):
        raise BadInput("this is no list of e-mail addresses", "Write mailto:a@example.org,b@example.org.")
    return addresses


def mail_server(settings: Settings) -> MailSettings:
    if settings.mail is None:
        raise BadInput("e-mail needs a mail server", "Set `host` and `sender` under [mail] in kg.toml.")
    return settings.mail


def send_mail(settings: Settings, url: str, message: Message) -> None:
    """Send by TLS, unless the server is on this machine."""
    server, mail = mail_server(settings), EmailMessage()
    mail["From"], mail["To"] = server.sender, ", ".join(recipients(url))
    # An encoded word in a file's name would be decoded into the header.
    mail["Subject"] = message.title.replace("=?", "= ?")
    mail["Date"], mail["Message-ID"] = formatdate(usegmt=True), make_msgid(domain="lake-kg")
    mail["Auto-Submitted"] = "auto-generated"
    mail.set_content("\n".join([message.title, "", *message.lines, "", message.link]), cte="quoted-printable")
    timeout, tls = settings.events.delivery_timeout, ssl.create_default_context()
    with (
        smtplib.SMTP_SSL(server.host, server.port, timeout=timeout, context=tls)
        if server.port == _IMPLICIT_TLS
        else smtplib.SMTP(server.host, server.port, timeout=timeout)
    ) as smtp:
        smtp.ehlo()
        if server.port != _IMPLICIT_TLS and (not is_loopback(server.host) or server.user):
            smtp.starttls(context=tls)
        if server.user:
            if not (password := os.environ.get("KG_SMTP_PASSWORD")):
                raise KgError("[mail] has a user, but the server's environment has no KG_SMTP_PASSWORD")
            smtp.login(server.user, password)
        if refused := smtp.send_message(mail):
            raise PartlyDelivered(f"the mail server refused {', '.join(refused)}")


class PartlyDelivered(KgError):
    """Some recipients have the message, so it is not sent again."""
