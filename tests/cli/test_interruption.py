import json
import signal

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.thorough
def test_a_crawl_that_is_stopped_goes_on_from_there(command, client, write, eventually, number):
    root = write({f"{at}.txt": f"note {at}" for at in range(600)})
    client.crawl(root / "0.txt")
    stored = "SELECT ?state { ?state prov:specializationOf ?dataset }"
    with command.start("crawl", root, "--jobs", 1) as crawl:
        eventually(lambda: len(client.query(stored)) > 1)
        crawl.send_signal(number)
        said = crawl.communicate()[1]
    assert ("crawl again" in said) == (number == signal.SIGINT)
    [summary] = json.loads(command("crawl", root, "--json").stdout)["results"]
    # A batch that was stored just before the signal may be read again, but is not stored again.
    assert 0 < summary["created"] < 599
    assert len(client.query(stored)) == 600
