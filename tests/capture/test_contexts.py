import netCDF4
import obspy
import pytest

from kg.capture import AccumulateFlow, NetCDFType, SeismoType

pytestmark = pytest.mark.slow


def make(path, **attributes):
    with netCDF4.Dataset(path, "w") as dataset:
        dataset.setncatts(attributes)
        dataset.createDimension("time", 2)
        dataset.createVariable("tas", "f4", ("time",), fill_value=-1).units = "K"
    return path


def used(output):
    return [derivation["DerivedFromDatasetID"] for derivation in output["derivationIds"]]


def test_the_ids_in_netcdf_files_link_separate_workflows(recording, tmp_path):
    first = recording()
    maker = first.run.trace(make, NetCDFType)
    maker(tmp_path / "a.nc", uuid="id-of-a", title="Air")
    maker(tmp_path / "without-id.nc")
    written = first.outputs("make")
    assert written[0]["id"] == "id-of-a"
    assert written[0]["content"] == [
        {"uuid": "id-of-a", "title": "Air", "dim_time": 2},
        {"_FillValue": -1, "units": "K", "variable": "tas", "dimensions": ["time"]},
    ]
    second = recording()
    combine = second.run.trace(lambda data, last: 1.5 if last else None, AccumulateFlow, NetCDFType, name="combine")
    with netCDF4.Dataset(tmp_path / "a.nc") as dataset:
        combine(dataset, False)
    combine(str(tmp_path / "without-id.nc"), True)
    assert used(second.outputs("combine")[0]) == [output["id"] for output in written]


def test_an_output_that_copies_its_inputs_id_is_other_data(recording, tmp_path):
    recorded = recording()
    copy = recorded.run.trace(lambda _: make(tmp_path / "b.nc", uuid="shared"), NetCDFType, name="copy")
    copy(make(tmp_path / "a.nc", uuid="shared"))
    (output,) = recorded.outputs("copy")
    assert output["id"] != "shared" and used(output) == ["shared"]


def test_each_trace_of_a_stream_is_a_granule_in_seis_prov_terms(recording):
    recorded = recording()
    stream = recorded.run.trace(obspy.read, SeismoType)()
    recorded.run.trace(obspy.Stream.decimate, SeismoType)(stream, 2)
    (before,), (after,) = recorded.outputs("read"), recorded.outputs("decimate")
    assert [granule["seis_prov:seed_id"] for granule in before["content"]] == [trace.id for trace in stream]
    assert [output["content"][0]["seis_prov:sampling_rate"] for output in (before, after)] == [100, 50]
    assert used(after) == [before["id"]]
