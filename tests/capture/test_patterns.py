"""Each computation returns the very inputs that it used, so its result is the truth about its dependencies."""

from collections import defaultdict, deque
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kg.capture import AccumulateFlow, ASTGrouped, Nby1Flow, SingleInvocationFlow, SlideFlow, tag

brief = settings(max_examples=40, deadline=None)
choices = st.lists(st.booleans(), max_size=20)


def emit(number):
    return f"item {number}"


def items(recorded, count):
    return list(map(recorded.run.trace(emit), range(count)))


def split(used, flow):
    found = {"flow": set(used) & set(flow), "state": set(used) - set(flow)}
    return {kind: values for kind, values in found.items() if values}


@brief
@given(choices)
def test_single_invocation_flow_derives_from_the_present_input_alone(recording, passes):
    recorded = recording()
    sieve = recorded.run.trace(lambda item, kept: [item] if kept else None, SingleInvocationFlow, name="sieve")
    results = filter(None, map(sieve, items(recorded, len(passes)), passes))
    assert [{"flow": set(used)} for used in results] == recorded.sources("sieve")


@brief
@given(choices)
def test_accumulate_flow_derives_from_all_since_the_last_output(recording, flushes):
    held = []

    def gather(item, flush):
        held.append(item)
        return [held.pop() for _ in held.copy()] if flush else None

    recorded = recording()
    results = filter(None, map(recorded.run.trace(gather, AccumulateFlow), items(recorded, len(flushes)), flushes))
    assert [{"flow": set(used)} for used in results] == recorded.sources("gather")


@brief
@given(st.integers(1, 5), choices)
def test_slide_flow_derives_from_its_window_even_in_a_generator(recording, window, writes):
    def rolling(stream):
        held = deque(maxlen=window)
        for item, write in zip(stream, writes, strict=True):
            held.append(item)
            if write:
                yield list(held)

    recorded = recording()
    stream = recorded.run.trace(lambda: (emit(number) for number in range(len(writes))))()
    results = list(recorded.run.trace(rolling, SlideFlow, window=window)(stream))
    assert [{"flow": set(used)} for used in results] == recorded.sources("rolling")


@brief
@given(st.lists(st.sets(st.sampled_from("abc"), min_size=1), max_size=15))
def test_nby1_flow_derives_from_one_input_of_each_port_in_any_order_of_arrival(recording, arrivals):
    class Zip:
        def __init__(self):
            self.queues = {port: deque() for port in "abc"}

        def process(self, inputs):
            for port, item in inputs.items():
                self.queues[port].append(item)
            return [queue.popleft() for queue in self.queues.values()] if all(self.queues.values()) else None

    recorded = recording()
    supply, element, truth = items(recorded, 45), recorded.run.trace(Zip, Nby1Flow)(), []
    for ports in arrivals:
        inputs = {port: supply.pop() for port in ports}
        if used := element.process(inputs):
            truth.append(split(used, inputs.values()))
    assert truth == recorded.sources("Zip")


@brief
@given(st.lists(st.tuples(st.sampled_from("xyz"), st.booleans()), max_size=20), st.booleans())
def test_ast_grouped_derives_from_its_own_group_alone(recording, arrivals, running):
    groups = defaultdict(list)

    def grouped(item, key, write):
        groups[key].append(item)
        if write:
            return groups[key].copy() if running else groups.pop(key)
        return None

    recorded, truth = recording(), []
    traced = recorded.run.trace(grouped, ASTGrouped, group_by="key", running=running)
    for item, (key, write) in zip(items(recorded, len(arrivals)), arrivals, strict=True):
        if used := traced(item, key, write):
            truth.append(split(used, [item]))
    assert truth == recorded.sources("grouped")


@brief
@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=12))
def test_lineage_stays_connected_across_skipped_outputs(recording, selections):
    def stage(label):
        return lambda item, rho: {"_d4p_data": f"{label} {item}", "_d4p_prov": {"metadata": {"rho": int(rho)}}}

    rule = {"rules": {"rho": {"$gt": 0}}}
    recorded = recording({"s-prov:sel-rules": {"first": rule, "second": rule}})
    first, second, last = (recorded.run.trace(stage(name), name=name) for name in ("first", "second", "last"))
    truth = []
    for item, (keep_first, keep_second) in zip(items(recorded, len(selections)), selections, strict=True):
        two = second(one := first(item, keep_first), keep_second)
        last(two, False)
        truth.append({"flow": {two if keep_second else one if keep_first else item}})
    assert truth == recorded.sources("last")
    assert len(recorded.outputs("first")) == sum(kept for kept, _ in selections)


def readings():
    yield from ("north 1", "south 1", "north 2", "south 2")


def side(reading):
    return reading["side"] if isinstance(reading, dict) else reading.split()[0]


def inputs_of(recorded, component):
    return [set().union(*found.values()) for found in recorded.sources(component)]


NORTH, SOUTH = {"north 1", "north 2"}, {"south 1", "south 2"}


@pytest.mark.parametrize(
    ("total", "expected"),
    [
        (lambda key: {"side": key, "n": 2}, [NORTH, SOUTH]),
        (lambda key: (key, 2), [NORTH, SOUTH]),
        (lambda key: {key: 2}, [NORTH, SOUTH]),
        (lambda key: {"_d4p_data": 2, "_d4p_prov": {"metadata": {"side": key}}}, [NORTH, SOUTH]),
        (lambda key: 2, [NORTH | SOUTH] * 2),
    ],
)
def test_a_total_after_the_last_input_derives_from_its_own_group(recording, total, expected):
    def totals(stream):
        yield from map(total, dict.fromkeys(map(side, stream)))

    class Counting:
        def process(self, reading):
            pass

        def postprocess(self):
            for key in ("north", "south"):
                self.write("output", total(key))

        def write(self, port, data):
            pass

    recorded = recording()
    source = recorded.run.trace(readings)
    list(recorded.run.trace(totals, ASTGrouped, group_by=side)(source()))
    element = recorded.run.trace(Counting, ASTGrouped, group_by=side)()
    for reading in source():
        element.process(tag(reading))
    element.postprocess()
    assert inputs_of(recorded, "totals") == inputs_of(recorded, "Counting") == expected
    assert ("names no group" in recorded.path.read_text()) == (expected[0] != NORTH)


def test_a_total_given_when_the_next_group_begins_derives_from_its_own(recording):
    def in_order():
        yield from sorted(NORTH | SOUTH)

    def totals(stream):
        for key, members in groupby(stream, side):
            yield {"side": key, "n": len(list(members))}

    recorded = recording()
    list(recorded.run.trace(totals, ASTGrouped, group_by=side)(recorded.run.trace(in_order)()))
    assert inputs_of(recorded, "totals") == [NORTH, SOUTH]
