"""Alerts go to a chat's webhook and a mail server on loopback, from a running server."""

import json
import ssl
import subprocess
import time
from contextlib import ExitStack, closing
from email import message_from_bytes, policy
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

import kg
from kg.ingest.contracts import worker
from kg.model.errors import BadInput
from kg.store.state.state import open_state

pytestmark = pytest.mark.slow
CLEAN = "clean/dt={}/part.csv"
SOON = "[events]\nalert_delay = 0.3\n"


@pytest.fixture
def url(folder, serve):
    folder.settings.write_text(SOON)
    return str(serve().base_url)


@pytest.fixture
def lake(url):
    with kg.connect(url) as client:
        yield client


@pytest.fixture
def chat(lake, receiver, free_port, eventually):
    """Adds subscribers, and gives what each was sent once all have caught up."""
    received = []

    class Chat:
        def __init__(self):
            self.lake = lake

        def add(self, name, format="slack", **filters):
            lake.add_subscriber(name, f"http://127.0.0.1:{free_port}/{name}", format=format, **filters)

        def sent(self, name):
            last = self.lake.events(limit=10_000).cursor
            eventually(lambda: all(each.cursor >= last for each in self.lake.subscribers()))
            return [json.loads(body) for body, _, path in received if path == f"/{name}"]

        def lines(self, name):
            return [[block["text"]["text"] for block in each["blocks"]] for each in self.sent(name)]

    with receiver(free_port, received):
        yield Chat()


def pipeline(lake, days):
    """Crawl `orders`, with a bad day in its past, and `clean`, which is made from it."""
    days.fill(-100, -81, odd={-84: {"rows": 9}})
    lake.crawl(days.fill(-100, -81, name=CLEAN))
    lake.review_anomalies("orders", "expected")
    lake.push(f"<{lake.show('clean').iri}> <http://www.w3.org/ns/prov#wasDerivedFrom> <{lake.show('orders').iri}> .")
    lake.tag("orders", owners=["ingestion <#ingest>"])
    lake.tag("clean", owners=["finance"])


def test_one_cause_makes_one_message_and_its_end_another(lake, chat, days):
    chat.add("all")
    pipeline(lake, days)
    chat.add("finance", owner="Finance")
    assert chat.sent("all") == []

    days.drop(-80, rows=20, nulls=0.9)
    lake.crawl(days.root)
    ((title, *lines, link),) = chat.lines("all")
    assert title in ("orders: volume, nulls", "orders: nulls, volume")
    assert any(line.startswith(f"Volume on {days[-80]}: expected ") and "found 20" in line for line in lines)
    assert lines[-2:] == ["Downstream: clean, of finance", "Owner: ingestion <#ingest>"]
    page = link.strip("<>").partition("|")[0]
    assert parse_qs(urlsplit(page).query) == {"iri": [lake.show("orders").iri]}
    assert httpx.get(page, trust_env=False).status_code == 200
    assert chat.sent("finance") == []

    days.drop(-80, CLEAN, rows=20)
    lake.crawl(days.root)
    assert len(chat.sent("all")) == 1
    ((title, *lines, _),) = chat.lines("finance")
    assert title == "clean: volume" and any(line.startswith("Likely cause: orders, with ") for line in lines)

    days.drop(-80), days.drop(-80, CLEAN)
    lake.crawl(days.root)
    _, (title, *lines, _) = chat.lines("all")
    assert title == "orders: ended" and sum(line.startswith("Ended: ") for line in lines) == 3
    assert chat.lines("finance")[1][0] == "clean: ended"


def test_an_end_quotes_no_value_and_says_if_nothing_was_mended(lake, chat, days, folder):
    lake.crawl(days.fill(-100, -81))
    chat.add("all")
    days.drop(-80, rows=20, shops="abcz")
    lake.crawl(days.root)
    assert "shop z" in str(chat.lines("all"))
    with closing(open_state(folder.sidecar)) as state:
        assert "shop z" not in str(state.select("SELECT * FROM subscribers"))
    lake.tag("orders", column="shop", personal=True)
    ended = f"Ended: values of shop on {days[-80]}, as the column is now withheld and not watched"
    assert chat.lines("all")[1][1] == ended
    lake.review_anomalies("orders", "acknowledged")
    assert chat.lines("all")[2][1] == f"Ended: volume on {days[-80]}, which was acknowledged and not mended"


@pytest.mark.thorough
def test_an_anomaly_waits_for_the_counts_of_its_contract(lake, chat, days, folder, tmp_path, monkeypatch):
    folder.settings.write_text("[events]\nalert_delay = 2\n")
    lake.crawl(days.fill(-100, -81))
    (contract := tmp_path / "contract.yaml").write_text(
        "{apiVersion: v3.1.0, kind: DataContract, id: c, version: '1', schema: [{name: t, properties: "
        "[{name: shop, logicalTypeOptions: {pattern: '[abc]$'}}]}]}"
    )
    lake.add_contract("orders", contract)
    chat.add("all")
    counting = worker.run_counts
    monkeypatch.setattr(worker, "run_counts", lambda work: time.sleep(5) or counting(work))  # as for a large table
    days.drop(-80, shops="abcz")
    lake.crawl(days.root)
    assert [lines[0] for lines in chat.lines("all")] == ["orders: values, contract"]
    days.drop(-80)
    lake.crawl(days.root)
    assert [lines[0] for lines in chat.lines("all")] == ["orders: values, contract", "orders: ended"]


def test_a_message_names_nothing_of_another_private_catalog(lake, chat, days, url):
    pipeline(lake, days)
    lake.create_catalog("secret", days.root / "clean")
    chat.add("all")
    chat.lake = kg.connect(url, token=lake.create_token("operator", admin=True))
    days.drop(-80, rows=20)
    with chat.lake:
        chat.lake.crawl(days.root)
        (lines,) = chat.lines("all")
    assert "Downstream: nothing is recorded" in lines and "finance" not in str(lines)


def test_names_stay_text_and_a_contract_is_told_with_its_end(lake, chat, write, tmp_path, read_here):
    name = "<!channel> *[a](b)* &.csv"
    lake.crawl(write({name: "n\n1\n"}))
    contract = tmp_path / "contract.yaml"
    contract.write_text(
        "{apiVersion: v3.1.0, kind: DataContract, id: c, version: '1', schema: [{name: t, properties: [{name: n}]}]}"
    )
    lake.add_contract(name, contract)
    chat.add("slack"), chat.add("teams", "teams")
    lake.crawl(write({name: "m\n1\n"}))
    (slack,), (teams,) = chat.sent("slack"), chat.sent("teams")
    assert "<" not in slack["text"] and slack["mrkdwn"] is False
    assert [block["text"]["type"] for block in slack["blocks"] if "<!channel>" in str(block)] == ["plain_text"]
    card = teams["attachments"][0]["content"]
    runs = [run for block in card["body"] for run in block["inlines"]]
    assert {run["type"] for run in runs} == {"TextRun"} and runs[0]["text"].startswith(name)
    assert any(run["text"].startswith("Contract broken: column of n") for run in runs)
    assert card["actions"][0]["url"].startswith("http://127.0.0.1:")
    lake.crawl(write({name: "n\n12\n"}))
    assert any(line.startswith("Ended: contract broken") for line in chat.lines("slack")[1])


def test_many_at_once_make_one_digest(lake, chat, write, read_here):
    chat.add("new", types=["dataset.created"])
    lake.crawl(write({f"{name}.csv": f"{name}\n1\n" for name in "abcdefghijkl"}))
    ((title, *lines, _),) = chat.lines("new")
    assert (title, lines[-1]) == ("12 changes at once", "And 4 more")


class Mailbox:
    def __init__(self):
        self.mail = []

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 no such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mail.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


@pytest.fixture
def mailbox(lake, folder, free_port):
    with ExitStack() as running:

        def start(settings="", **options):
            server = Controller(box := Mailbox(), hostname="127.0.0.1", port=free_port, **options)
            server.start()
            running.callback(server.stop)
            mail = f'[mail]\nhost = "127.0.0.1"\nport = {free_port}\nsender = "lake@example.org"\n'
            folder.settings.write_text(SOON + mail + settings)
            return box.mail

        yield start


def test_mail_is_plain_text_and_a_refused_address_holds_no_other_back(lake, mailbox, eventually):
    mail = mailbox()
    lake.add_subscriber("mail", "mailto:data@example.org,nobody@example.org", types=["metadata"])
    lake.push('<urn:x:a> <http://www.w3.org/2000/01/rdf-schema#label> "Größe =?utf-8?q?=0A?=\\r\\nBcc: x@y.org" .')
    (failing,) = eventually(lambda: [each for each in lake.subscribers() if each.error])
    assert "refused nobody@example.org" in failing.error and failing.cursor == lake.events().cursor
    ((recipients, message),) = mail
    assert (recipients, message["Bcc"], message.get_content_type()) == (["data@example.org"], None, "text/plain")
    assert message["Subject"].startswith("Größe") and "/dataset?iri=" in message.get_content()


def test_a_password_goes_only_by_tls_to_a_trusted_server(
    lake, mailbox, note, eventually, program, tmp_path, monkeypatch
):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=mail -addext"
    words = [program("openssl"), *request.split(), "subjectAltName=IP:127.0.0.1"]
    subprocess.run(words, cwd=tmp_path, check=True, capture_output=True)
    tls, logins = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")

    def authenticate(server, session, envelope, mechanism, given):
        logins.append(tuple(given))
        return AuthResult(success=True)

    monkeypatch.setenv("KG_SMTP_PASSWORD", "open sesame")
    mail = mailbox('user = "lake"', tls_context=tls, require_starttls=True, authenticator=authenticate)
    lake.add_subscriber("mail", "mailto:data@example.org", types=["metadata"])
    note(lake, "a")
    (failing,) = eventually(lambda: [each for each in lake.subscribers() if each.error])
    assert "certificate" in failing.error and not logins
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    eventually(lambda: mail)
    assert logins == [(b"lake", b"open sesame")]


def test_a_subscriber_that_can_never_get_anything_is_refused(client, free_port):
    hook = f"http://127.0.0.1:{free_port}/"
    client.add_trigger("big", search="size>1GB")
    client.register("s3://mill/grain")
    client.tag("s3://mill/grain", owners=["millers"])
    for url, options, said in (
        (hook, {"types": ["anomoly"]}, "Did you mean 'anomaly'"),
        (hook, {"trigger": "bigg"}, "Did you mean 'big'"),
        (hook, {"trigger": "big", "types": ["dataset"]}, "raises only trigger.fired"),
        (hook, {"owner": "milers"}, "Did you mean 'millers'"),
        (hook, {"catalog": "finance"}, "no Catalog called"),
        (hook, {"path": "landing/*"}, "no pattern"),
        (hook, {"format": "email"}, "cannot be sent to this address"),
        ("mailto:data", {}, "no list of e-mail addresses"),
        ("mailto:data@example.org", {}, r"under \[mail\]"),
    ):
        with pytest.raises(BadInput, match=said):
            client.add_subscriber("never", url, **options)
    assert not client.subscribers()
    assert {event.subject for event in client.events(owner="millers")} == {"s3://mill/grain"}
