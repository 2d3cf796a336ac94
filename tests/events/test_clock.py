"""Periodic work."""

import threading

from kg.events.clock import Clock


def test_a_task_that_fails_is_tried_again_and_a_long_one_delays_no_other(eventually, caplog):
    clock, runs = Clock(), []

    def failing():
        runs.append(1)
        raise OSError("disk full")

    clock.every(0.01, "long", clock.stopped.wait)
    clock.every(0.01, "failing", failing)
    eventually(lambda: len(runs) > 2)
    clock.stop()
    assert "the task failing failed: disk full" in caplog.text
    assert not {"kg-long", "kg-failing"} & {thread.name for thread in threading.enumerate()}
