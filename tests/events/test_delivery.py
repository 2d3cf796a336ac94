"""Each side is killed midway, and nothing is lost or reordered."""

import asyncio
import json
import subprocess
from contextlib import closing, contextmanager

import nats
import pytest
from standardwebhooks import Webhook

import kg
from kg.events.jetstream import JetStream

pytestmark = pytest.mark.thorough


@contextmanager
def killable_server(command):
    with command.start("serve", "--port", "0") as server:
        try:
            assert "Serving" in server.stderr.readline()
            yield server
        finally:
            server.kill()


def test_the_path_of_a_webhook_is_used_and_never_shown(receiver, client, free_port, note, eventually, caplog):
    caplog.set_level("INFO")
    received, host = [], f"http://127.0.0.1:{free_port}"
    with receiver(free_port, received, lambda: 404):
        added = client.add_subscriber("chat", f"{host}/services/T1/unguessable#unguessable")
        note(client, "a")
        (failing,) = eventually(lambda: [each for each in client.subscribers() if each.error])
    assert (added.url, failing.url, received[0][2]) == (f"{host}/***", f"{host}/***", "/services/T1/unguessable")
    assert "unguessable" not in failing.error + caplog.text


def test_a_webhook_outlasts_its_receiver_and_the_server(receiver, command, folder, free_port, note, eventually):
    received = []
    with killable_server(command) as server, kg.connect(folder.path) as client:
        secret = client.add_subscriber("hook", f"http://127.0.0.1:{free_port}/in?key=private").secret
        with receiver(free_port, received):
            note(client, "a")
            eventually(lambda: client.subscribers()[0].cursor == 1)
        note(client, "b")
        note(client, "c")
        assert "private" not in str(eventually(lambda: [each for each in client.subscribers() if each.error]))
        with receiver(free_port, received, lambda: 307):
            eventually(lambda: "redirects are not followed" in client.subscribers()[0].error)
        with receiver(free_port, received, lambda: server.kill() or (server.wait() and 204)):
            server.wait(60)
    with receiver(free_port, received), kg.connect(folder.path) as client:
        eventually(lambda: client.subscribers()[0].cursor == 3)
        assert client.subscribers()[0].error is None
    envelopes = [Webhook(secret).verify(body, headers) for body, headers, _ in received]
    ids = [envelope["id"] for envelope in envelopes]
    assert ids == sorted(ids) and set(ids) == {"1", "2", "3"} and ids.count("2") >= 3
    assert len({(each["specversion"], each["source"], each["id"], each["subject"]) for each in envelopes}) == 3
    assert {path for _, _, path in received} == {"/in?key=private"}


@pytest.fixture
def broker(program, free_port, tmp_path):
    @contextmanager
    def running():
        words = [
            program("nats-server", "/usr/sbin"),
            "-js",
            "-a",
            "127.0.0.1",
            "-p",
            str(free_port),
            "-sd",
            tmp_path / "js",
        ]
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert any("Server is ready" in line for line in process.stderr)
                yield
            finally:
                process.kill()

    return running


def test_jetstream_takes_a_subject_of_which_another_stream_has_a_part(broker, free_port):
    url = f"nats://127.0.0.1:{free_port}"

    async def stored():
        connection = await nats.connect(url)
        streams = await connection.jetstream().streams_info()
        await connection.close()
        return {each.config.subjects[0]: each.state.messages for each in streams}

    with broker():
        for subject in ("sea.raw", "sea", "sea_raw"):
            with closing(JetStream(f"{url}/{subject}", 20)) as stream:
                for number, kind in enumerate(("dataset.created", "metadata.changed", "dataset.created")):
                    stream.send(str(number), kind, b"{}")
        assert asyncio.run(stored()) == {"sea.raw.>": 3, "sea.dataset.created": 3, "sea_raw.>": 3}


def test_jetstream_gets_each_event_once_although_both_sides_die(command, folder, broker, free_port, note, eventually):
    url = f"nats://127.0.0.1:{free_port}"

    async def stored():
        connection = await nats.connect(url)
        stream = connection.jetstream()
        count = (await stream.stream_info("lake")).state.messages
        messages = [await stream.get_msg("lake", number + 1) for number in range(count)]
        await connection.close()
        return [(message.subject, json.loads(message.data)["subject"]) for message in messages]

    with killable_server(command), kg.connect(folder.path) as client:
        with broker():
            client.add_subscriber("bus", f"{url}/lake")
            note(client, "a")
            eventually(lambda: client.subscribers()[0].cursor == 1)
        note(client, "b")
        eventually(lambda: client.subscribers()[0].error)
    with broker(), kg.connect(folder.path) as client:
        client.add_subscriber("again", f"{url}/lake", after=0)
        eventually(lambda: all(each.cursor == 2 for each in client.subscribers()))
        assert asyncio.run(stored()) == [("lake.metadata.changed", f"urn:x:{name}") for name in "ab"]


def test_a_command_gets_each_event_until_it_succeeds_and_resumes_after_a_kill(
    command, client, tmp_path, note, eventually
):
    seen, cursor = tmp_path / "seen", tmp_path / "cursor"
    words = ("events", "--cursor", cursor, "--exec", "cat >> seen; test -e ready")
    note(client, "before")
    for name, last in (("a", "1"), ("b", "3")):
        with command.start(*words) as follower:
            try:
                assert "after 1" in follower.stderr.readline()
                note(client, name)
                if name == "a":
                    assert "exited 1" in follower.stderr.readline(), follower.stderr.read()
                eventually(lambda: cursor.read_text().strip() == last)  # noqa: B023
            finally:
                follower.kill()
        (tmp_path / "ready").touch()
    subjects = [json.loads(line)["subject"] for line in seen.read_text().splitlines()]
    assert subjects[:2] == ["urn:x:a"] * 2 and subjects[-1] == "urn:x:b" and subjects.count("urn:x:b") == 1


def test_a_subscriber_is_warned_of_a_path_that_holds_nothing(client, write, read_here, free_port):
    client.crawl(root := write({"landing/shop/a.csv": "n\n1\n"}))
    paths = ("landing", "landing/shop/", str(root / "landing"), "shop", "landing/shpo", "s3://mill", str(root / "x"))
    added = [client.add_subscriber(f"s{n}", f"http://127.0.0.1:{free_port}/", path=p) for n, p in enumerate(paths)]
    assert [each.warning is not None for each in added] == [False] * 3 + [True] * 4
    assert all(each.warning.endswith("did you mean 'landing/shop'?") for each in added[3:5])
