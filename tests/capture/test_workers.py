import multiprocessing
import os
import subprocess
import sys

import dask
import pytest
from distributed import Client

from kg.capture import Run, tag
from kg.store.lock import StoreLock

pytestmark = pytest.mark.slow
SCRIPT = """
import multiprocessing, sys
from kg.capture import Run, tag

def emit(number):
    return number + 0.5

def double(value):
    return value * 2

if __name__ == "__main__":
    with Run({"file": sys.argv[1]}) as run, multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(run.trace(double), [tag(run.trace(emit)(1))]))
"""
meeting = multiprocessing.get_context("fork").Barrier(2)


def emit(number):
    return number + 0.5


def double(value):
    return value * 2


def double_together(value):
    meeting.wait(30)
    return value * 2


def test_each_worker_is_an_instance_and_a_terminated_pool_loses_nothing(recording):
    recorded = recording({"s-prov:mapping": "multiprocessing"})
    source, traced = recorded.run.trace(emit), recorded.run.trace(double_together, name="double", tagged=True)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        doubled = pool.map(traced, [tag(source(number)) for number in range(4)], chunksize=1)
    assert recorded.run.trace(sum)(doubled) == 16
    instances = {(d["instanceId"], d["pid"]) for d in recorded.documents() if d["actedOnBehalfOf"] == "double"}
    assert len(instances) == len({pid for _, pid in instances} - {os.getpid()}) == 2
    assert sorted(min(found["flow"]) for found in recorded.sources("double")) == [0.5, 1.5, 2.5, 3.5]
    assert recorded.sources("sum") == [{"flow": {1, 3, 5, 7}}]


def test_a_spawned_worker_records_into_the_same_run(recording, tmp_path):
    recorded = recording()
    (tmp_path / "script.py").write_text(SCRIPT)
    assert subprocess.check_output([sys.executable, tmp_path / "script.py", recorded.path], text=True) == "[3.0]\n"
    assert recorded.sources("double") == [{"flow": {1.5}}]
    assert len({document["runId"] for document in recorded.documents()}) == 1


@pytest.mark.parametrize("scheduler", ["threads", "distributed"])
def test_a_dask_graph_keeps_its_lineage(recording, scheduler):
    recorded = recording({"s-prov:mapping": "dask"})
    source, twice, total = (
        dask.delayed(recorded.run.trace(function, name=name, tagged=True))
        for name, function in {"emit": lambda n: n + 0.5, "double": lambda v: v * 2, "sum": sum}.items()
    )
    graph = total([twice(source(number)) for number in range(3)])
    if scheduler == "threads":
        result = graph.compute(scheduler="threads")
    else:
        with Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None):
            result = graph.compute()
        assert os.getpid() not in {document["pid"] for document in recorded.documents()}
    assert result.value == 9 and recorded.sources("sum") == [{"flow": {1, 3, 5}}]
    assert sorted(min(found["flow"]) for found in recorded.sources("double")) == [0.5, 1.5, 2.5]


def test_a_worker_forked_during_a_run_does_not_keep_the_store_locked(folder):
    context = multiprocessing.get_context("fork")
    begun, done = context.Event(), context.Event()
    with Run({"service": folder.path}) as run:
        assert run.flush()
        (worker := context.Process(target=lambda: begun.set() or done.wait(30))).start()
    try:
        assert begun.wait(30)
        claim = StoreLock(folder).claim_ownership()
        assert claim
        claim.close()
    finally:
        done.set()
        worker.join()
