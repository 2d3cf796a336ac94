"""Followers through a hand-over, a restart and the loss of their token."""

import json

import httpx
import pytest

import kg
from kg.endpoint.server import ServerOptions, serving

pytestmark = pytest.mark.slow
STREAM = {"Accept": "text/event-stream"}


def test_a_follower_misses_nothing_as_owners_come_and_go(command, folder, note):
    with command.start("events", "--follow", "--json", "--after", "0") as follower:
        try:
            heard = []
            for name in "abc":
                if name == "b":
                    with serving(folder, ServerOptions(port=0)), kg.connect(folder.path) as client:
                        note(client, name)
                else:
                    with kg.connect(folder.path) as client:
                        note(client, name)
                heard.append(json.loads(follower.stdout.readline())["subject"])
        finally:
            follower.kill()
    assert heard == ["urn:x:a", "urn:x:b", "urn:x:c"]


def test_a_stream_resumes_after_a_restart_and_ends_with_its_token(folder, note):
    with kg.connect(folder.path) as client:
        headers = STREAM | {"Authorization": f"Bearer {client.create_token('reader', read='default')}"}
        note(client, "heard")
        note(client, "missed")
    with (
        serving(folder, ServerOptions(port=0)) as url,
        kg.connect(folder.path) as client,
        httpx.Client(base_url=url, headers=headers, trust_env=False) as http,
    ):
        with http.stream("GET", "/api/events", headers={"Last-Event-ID": "1"}) as stream:
            data = (line for line in stream.iter_lines() if line.startswith("data:"))
            assert "urn:x:missed" in next(data)
            client.revoke_token("reader")
            note(client, "withheld")
            assert list(data) == []
        assert http.get("/api/events").status_code == 401


def test_a_commands_place_moves_past_events_that_it_does_not_want(command, client, tmp_path, note, eventually):
    cursor = tmp_path / "cursor"
    note(client, "unwanted")
    with command.start("events", "--after", "0", "--type", "trigger", "--cursor", cursor, "--exec", "true") as follower:
        try:
            eventually(lambda: cursor.exists() and cursor.read_text().strip() == "1")
        finally:
            follower.kill()
