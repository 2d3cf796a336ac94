import asyncio
import inspect
import json
import math
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http import HTTPStatus

import numpy as np
import pytest

from kg import BadInput
from kg.capture import AccumulateFlow, ProvenanceType, Run, SlideFlow, current, tag


def emit(number):
    return number + 0.5


def scale(value, factor=2, password=None):
    """Multiplies."""
    return value * factor


class Total:
    def __init__(self, every):
        self.every, self.held, self.sent = every, [], []

    def write(self, port, data):
        self.sent.append((port, data))

    def process(self, value):
        self.held.append(value)
        if len(self.held) == self.every:
            self.write("sum", sum(self.held), metadata={"count": self.every}, location="s3://bucket/sum")
            self.held = []


def test_a_function_keeps_its_results_signature_and_exceptions(recording):
    recorded = recording()
    traced = recorded.run.trace(scale)
    assert (traced(1.5), traced.__doc__, inspect.signature(traced)) == (3.0, "Multiplies.", inspect.signature(scale))
    with pytest.raises(TypeError):
        traced(None)
    assert recorded.documents()[-1]["errors"].startswith("TypeError: unsupported operand")


def test_parameters_are_told_from_inputs_and_secrets_are_hidden(recording):
    recorded = recording()
    two, value = recorded.run.trace(len)("ab"), recorded.run.trace(emit)(1)
    traced = recorded.run.trace(scale)
    traced(value)
    traced(value, two, password="open sesame")
    assert recorded.sources("scale") == [{"flow": {1.5}}] * 2
    assert [d["parameters"] for d in recorded.documents()[2:]] == [{"factor": 2}, {"factor": 2, "password": "***"}]


def test_a_class_keeps_its_write_and_its_state_survives_pickling(recording):
    recorded = recording()
    source, element = recorded.run.trace(emit), recorded.run.trace(Total, AccumulateFlow)(3)
    element.process(source(1))
    element = pickle.loads(pickle.dumps(element))
    element.every = 2
    element.process(source(2))
    assert isinstance(element, Total) and element.sent == [("sum", 4.0)]
    assert recorded.sources("Total") == [{"flow": {1.5, 2.5}}]
    (output,) = recorded.outputs("Total")
    assert (output["content"], output["location"]) == ([{"value": 4.0, "count": 2}], ["s3://bucket/sum"])
    assert [d["parameters"]["every"] for d in recorded.documents() if "every" in d["parameters"]] == [3, 2, 2]


def test_an_object_that_writes_when_its_stream_ends_is_traced_too(recording):
    class Late(Total):
        def postprocess(self):
            self.write("sum", sum(self.held))

    recorded = recording()
    source, element = recorded.run.trace(emit), recorded.run.trace(Late(9), AccumulateFlow)
    for number in (1, 2):
        element.process(source(number))
    element.postprocess()
    assert element.sent == [("sum", 4.0)] and recorded.sources("Late") == [{"flow": {1.5, 2.5}}]


def test_a_generator_still_takes_send_throw_and_close(recording):
    seen = []

    def echo():
        try:
            heard = yield "ready"
            try:
                yield heard * 2
            except KeyError:
                yield "caught"
        finally:
            seen.append("closed")

    recorded = recording()
    talk = recorded.run.trace(echo)()
    assert [next(talk), talk.send(recorded.run.trace(emit)(1)), talk.throw(KeyError())] == ["ready", 3.0, "caught"]
    talk.close()
    assert seen == ["closed"] and recorded.sources("echo")[:2] == [{}, {"flow": {1.5}}]


def test_lists_nested_calls_and_coroutines_stay_connected(recording):
    recorded = recording()
    source, inner = recorded.run.trace(emit), recorded.run.trace(scale)

    async def outer(values):
        return inner(values[0]) + values[1]

    assert asyncio.run(recorded.run.trace(outer)([source(1), source(2)])) == 5.5
    assert recorded.sources("outer") == [{"flow": {1.5, 2.5, 3.0}}]


def test_threads_that_share_a_component_keep_their_own_inputs(recording):
    recorded = recording()
    source, traced = recorded.run.trace(emit), recorded.run.trace(scale)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: traced(source(number)), range(300)))
    values = [output["content"][0]["value"] for output in recorded.outputs("scale")]
    assert len(values) == 300 and recorded.sources("scale") == [{"flow": {value / 2}} for value in values]


def test_explicit_state_and_dependencies(recording):
    def calibrate(value, reference=False):
        if reference:
            return current().update_prov_state("reference", value)
        return current().write("calibrated", value - 1, dep=["reference"], annotations={"by": "analyst"})

    recorded = recording()
    source, traced = recorded.run.trace(emit), recorded.run.trace(calibrate)
    traced(source(0), reference=True)
    assert traced(source(5)) == calibrate(5.5) == 4.5
    assert recorded.sources("calibrate") == [{"flow": {5.5}, "state": {0.5}}]


def test_a_type_of_ones_own_sets_ids_and_terms(recording):
    class Accession(ProvenanceType):
        def make_unique_id(self, data, port):
            return f"sample-{data}"

        def extract_item_metadata(self, data, port):
            self.add_namespace_prefix("lab", "https://example.org/lab#")
            return {"lab:mass": np.float32(data), (1, 2): "caf\udce9"}

    recorded = recording({"s-prov:componentsType": {"emit": {"s-prov:type": ["Accession", "AccumulateFlow"]}}})
    recorded.run.trace(emit)(1)
    assert recorded.data()["sample-1.5"]["content"] == [{"lab:mass": 1.5, "(1, 2)": "caf\\udce9"}]
    assert recorded.documents()[0]["ns"] == {"lab": "https://example.org/lab#"}


def test_a_faulty_type_or_an_unwritable_file_never_fails_the_computation(recording, tmp_path, caplog):
    class Faulty(ProvenanceType):
        def fail(self, *_):
            raise RuntimeError("broken")

        make_unique_id = extract_item_metadata = extract_data_source_id = apply_derivation_rule = fail

    recorded = recording()
    assert recorded.run.trace(emit, Faulty)(1) == 1.5
    assert "lineage may be incomplete" in recorded.documents()[0]["message"]
    with Run({"file": tmp_path}) as run:
        assert run.trace(emit)(1) == 1.5
    assert "traces are being lost" in caplog.text


def sink(value):
    return 0.25 * len(repr(value))


def used_by_sink(recorded):
    return [[each["DerivedFromDatasetID"] for each in output["derivationIds"]] for output in recorded.outputs("sink")]


@pytest.mark.parametrize(
    ("constant", "outputs"), [(2, 1), ("x", 1), ("ready", 1), (True, 1), (HTTPStatus.OK, 1), (0.75, 2), ((1, 9), 2)]
)
def test_a_value_that_only_equals_an_output_gets_no_link_and_says_so(recording, caplog, constant, outputs):
    recorded = recording()
    source, traced = recorded.run.trace(lambda: constant, name="source"), recorded.run.trace(sink)
    first, *_ = [source() for _ in range(outputs)]
    traced(first)
    traced([constant, constant])
    assert used_by_sink(recorded) == [[], []] and "trace source with tagged=True" in caplog.text
    assert all("may be an output of source" in each["message"] for each in recorded.documents()[-2:])


def test_a_literal_that_a_component_also_returns_gets_no_link(recording, caplog):
    class Gauge:
        def process(self):
            return 0.625

    recorded = recording()
    traced = recorded.run.trace(sink)
    recorded.run.trace(lambda: 0.375, name="source")()
    recorded.run.trace(Gauge)().process()
    traced(0.375)
    traced(0.625)
    traced(recorded.run.trace(lambda: float("0.375"), name="computed")())
    assert [len(used) for used in used_by_sink(recorded)] == [0, 0, 1] and "may be an output of Gauge" in caplog.text


FALLBACK, LIMITS = 0.4375, {"high": 912.5}


def test_a_module_constant_that_a_component_also_returns_gets_no_link(recording, caplog):
    class Gauge:
        FLOOR = 0.1875

        def process(self):
            return self.FLOOR

    recorded = recording()
    traced = recorded.run.trace(sink)
    for n, source in enumerate((lambda: FALLBACK, lambda: LIMITS["high"], lambda: math.tau)):
        recorded.run.trace(source, name=f"source{n}")()
    recorded.run.trace(Gauge)().process()
    for constant in (FALLBACK, LIMITS["high"], math.tau, Gauge.FLOOR):
        traced(constant)
    traced(recorded.run.trace(lambda: FALLBACK * 3, name="computed")())
    assert [len(used) for used in used_by_sink(recorded)] == [0, 0, 0, 0, 1] and "an output of source0" in caplog.text


def test_a_constant_that_a_component_holds_or_gets_from_a_function_gets_no_link(recording, caplog):
    class Gauge:
        def __init__(self, floor):
            self.floor = floor

        def __call__(self):
            return self.floor

        def read(self):
            return self.floor

    def lowest():
        return limits["low"] if limits else lowest()

    constants = enclosed, low, bound, held, owned = [n + 0.125 for n in range(5)]
    limits, recorded = {"low": low}, recording()
    traced = recorded.run.trace(sink)
    sources = lambda: enclosed, lambda: lowest() or 1, partial(max, bound, 0), Gauge(held), Gauge(owned).read
    for n, source in enumerate(sources):
        recorded.run.trace(source, name=f"source{n}")()
    for constant in constants:
        traced(constant)
    traced(recorded.run.trace(lambda: enclosed * 3, name="computed")())
    assert [len(used) for used in used_by_sink(recorded)] == [0, 0, 0, 0, 0, 1] and "output of source4" in caplog.text


@pytest.mark.parametrize("way", ["tagged", "tag"])
def test_equal_small_values_are_exact_when_tagged(recording, caplog, way):
    recorded = recording()
    source, traced = recorded.run.trace(abs, tagged=way == "tagged"), recorded.run.trace(sink)
    list(map(traced, [tag(source(number)) for number in (2, -2)]))
    assert used_by_sink(recorded) == [[output["id"]] for output in recorded.outputs("abs")] and not caplog.text
    list(map(traced, map(tag, [recorded.run.trace(len)(word) for word in ("oak", "ash")])))
    assert used_by_sink(recorded)[2:] == [[], []]


def test_outputs_are_not_kept_alive(recording):
    traced = recording().run.trace(lambda: [np.zeros(1)])
    arrays = [weakref.ref(traced()[0]) for _ in range(200)]
    assert sum(array() is not None for array in arrays) < 8


@pytest.mark.parametrize(
    ("configuration", "arguments", "complaint"),
    [
        ({"s-prov:selrules": {}}, {}, "Did you mean 's-prov:sel-rules'"),
        ({"s-prov:sel-rules": {"emit": {"rules": {"x": {"$near": 1}}}}}, {}, r"\$near is none of"),
        ({"batch-size": 0}, {}, "batch-size"),
        ({"s-prov:componentsType": {"emit": {"s-prov:type": ["Slide"]}}}, {}, "Use one of .*SlideFlow"),
        ({"s-prov:componentsType": {"emit": {"s-prov:type": ["Nby1Flow", "SlideFlow"]}}}, {}, "Assign it one"),
        ({}, {}, "needs the option 'window'"),
        ({}, {"window": 0}, "1 or more"),
        ({}, {"widow": 2}, "Its options are: window"),
    ],
)
def test_a_wrong_configuration_is_refused_before_any_computation(recording, configuration, arguments, complaint):
    with pytest.raises(BadInput, match=complaint):
        recording(configuration).run.trace(emit, SlideFlow, **arguments)


def test_importing_loads_nothing_heavy():
    code = "import sys, kg.capture; print(*{'pyoxigraph', 'numpy', 'httpx', 'flask', 'obspy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_configuration_written_for_dispel4py_is_taken_as_it_is(tmp_path, encoding):
    assigned = {"s-prov:type": ["SeismoPE,SlideFlow"], "wlength": 2, "s-prov:stateful-port": "avg"}
    given = {"s-prov:session-id": "s1", "s-prov:system-id": 7, "s-prov:componentsType": {"emit": assigned}}
    (path := tmp_path / "prov.json").write_text(json.dumps(given | {"file": str(tmp_path / "out")}), encoding)
    with Run(path) as run:
        run.trace(emit)
    start, source, _ = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert (start["sessionId"], start["system_id"]) == ("s1", 7)
    assert source["source"]["emit"]["type"] == ["SeismoType", "SlideFlow"]


def test_a_write_keeps_its_own_keywords_and_is_recorded_however_it_is_called(recording):
    class Sink:
        def write(self, port, data, **options):
            self.got = port, data, options

        def process(self, value):
            self.write(port="out", data=value, urgent=True)

    recorded = recording()
    sink = recorded.run.trace(Sink)()
    sink.process(1.5)
    assert sink.got == ("out", 1.5, {"urgent": True})
    assert [stream["port"] for stream in recorded.outputs("Sink")] == ["out"]


@pytest.mark.parametrize("method", [staticmethod(lambda value: value * 2), classmethod(lambda _, value: value * 2)])
def test_a_processing_method_need_not_take_its_object(recording, method):
    assert recording().run.trace(type("Double", (), {"process": method}))().process(1.5) == 3
