import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

pytestmark = pytest.mark.slow
RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }"


def test_crawl_query_and_show_print_users_text_as_text(command, write):
    root = write({"a.csv": "id,[red]\x1b[2Jnote\n1,x\n", "bad.json": '{"a": '})
    crawled = command("crawl", root)
    assert crawled.returncode == 0 and "2 new" in crawled.stdout and "unreadable: bad.json" in crawled.stderr
    shown = command("show", "lake/a.csv").stdout
    assert "[red]\\x1b[2Jnote" in shown and "\x1b" not in shown
    table = command("query", "-", input="SELECT ?path ?rows { ?d kg:path ?path ; kg:current/kg:rowCount ?rows }").stdout
    assert table.splitlines() == ["path   rows", "-----  ----", "a.csv     1"]


def test_refusals_exit_1_and_wrong_usage_2(command):
    refused = command("show", "nothing.csv")
    assert (refused.returncode, refused.stdout) == (1, "") and "crawl it first" in refused.stderr
    assert command("query").returncode == 2


def test_help_loads_nothing_heavy():
    probe = "import sys, kg.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert not {"flask", "httpx", "numpy", "pyarrow", "pyoxigraph", "rich"} & set(loaded)


def test_commands_started_at_once_on_a_new_store_all_finish(command, write, tmp_path):
    root = write({f"{name}/t.csv": "n\n1\n" for name in "abc"})
    crawls = [command.start("crawl", root / name, "--store", tmp_path / "new") for name in "abc"]
    assert [(crawl.communicate()[1], crawl.returncode) for crawl in crawls] == [("", 0)] * 3
    found = command("--store", tmp_path / "new", "query", "--json", "SELECT * { ?d kg:current [] }")
    assert len(json.loads(found.stdout)["results"]["bindings"]) == 3


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_server_leaves_no_worker_behind(command, eventually, number):
    with command.start("serve", "--port", "0") as server, ThreadPoolExecutor() as pool:
        url = re.search(r"http://\S+", server.stderr.readline())[0]
        pool.submit(httpx.get, f"{url}/sparql", params={"query": RUNAWAY}, trust_env=False, timeout=30)
        workers = eventually(psutil.Process(server.pid).children)
        eventually(lambda: workers[0].cpu_times().user > 0.2)
        server.send_signal(number)
        assert server.wait(20) == (-number if number == signal.SIGKILL else 0)
        assert "Traceback" not in server.stderr.read()
    eventually(lambda: not any(map(is_alive, workers)), seconds=5)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
