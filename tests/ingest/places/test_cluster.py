import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client, LocalCluster

import kg
from kg.ingest.crawl import cluster
from kg.model.errors import Unavailable

pytestmark = pytest.mark.slow
GRAPH = """SELECT ?s ?p ?o { GRAPH ?g { ?s ?p ?o } FILTER STRENDS(STR(?g), ":extracted") }"""


@pytest.fixture
def scheduler():
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, scheduler_kwargs={"dashboard": False}, **options) as started:
        yield started.scheduler_address


@pytest.mark.thorough
def test_a_cluster_that_loses_a_worker_gives_the_graph_of_a_local_crawl(
    scheduler, client, write, ask, tmp_path, monkeypatch
):
    lake = write({f"{n}.csv": f"id,name{n}\n{n},a\n{n + 1},b\n" for n in range(12)} | {"bad.parquet": b"PAR1\0"})
    monkeypatch.setattr(cluster, "_SHARES_PER_THREAD", 2)
    with ExitStack() as running:
        workers = {}
        for name in "ab":
            words = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler, "--name", name, "--nthreads", "1"]
            words += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
            workers[name] = running.enter_context(subprocess.Popen([*words, "--local-directory", tmp_path]))
            running.callback(workers[name].kill)
        dask = running.enter_context(Client(scheduler, set_as_default=False))
        dask.wait_for_workers(2, timeout=90)
        killed = []

        def kill_a_busy_worker(done, total):
            busy = [address for address, keys in dask.processing().items() if keys]
            if done and busy and not killed:
                killed.append(done)
                workers[dask.scheduler_info()["workers"][busy[0]]["name"]].kill()

        summary = client.crawl(lake, cluster=scheduler, progress=kill_a_busy_worker)
    assert killed[0] < summary.files_read == 13
    with kg.connect(tmp_path / "local") as local:
        local.crawl(lake, jobs=1)
        assert ask(GRAPH) == sorted(tuple(map(str, row.values())) for row in local.query(GRAPH))
    assert len(ask(GRAPH)) > 300


def test_a_cluster_with_no_workers_is_an_error(scheduler, client, folder, write):
    (folder.path / "kg.toml").write_text("[crawl]\ntimeout = 0.1\n")
    with pytest.raises(Unavailable, match="no worker"):
        client.crawl(write({"a.csv": "id\n1\n"}), cluster=scheduler)
