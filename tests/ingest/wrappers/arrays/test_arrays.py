"""Rasters, pictures, variables and traces."""

import io
import sys

import h5py
import netCDF4
import numpy as np
import obspy
import pytest
import rasterio
from PIL import Image

from kg.ingest.wrappers.arrays import statistics
from tests.ingest.wrappers.files import only_table, read, read_path, said, types


def geotiff(**options):
    pixels = np.arange(24, dtype="uint8").reshape(4, 2, 3)
    grid = rasterio.Affine(10, 0, 500000, 0, -10, 4000000)
    shape = {"width": 3, "height": 2, "count": 4, "dtype": "uint8", "nodata": 0, "photometric": "RGB"}
    with rasterio.MemoryFile() as file:
        with file.open(driver="GTiff", crs="EPSG:32633", transform=grid, **shape, **options) as raster:
            raster.write(pixels)
            raster.set_band_description(4, "NIR")
            raster.update_tags(sensor="kite")
        return file.read()


def picture(kind, mode="RGB"):
    stream = io.BytesIO()
    Image.new(mode, (5, 4), "white").save(stream, kind)
    return stream.getvalue()


def ranges(table):
    return {column.name: (column.minimum, column.maximum, column.nulls) for column in table.columns}


@pytest.mark.parametrize("options", [{}, {"BIGTIFF": "YES"}, {"ENDIANNESS": "BIG"}])
def test_a_geotiff_has_bands_a_code_and_an_extent(options):
    reading = read("field.tif", geotiff(**options))
    assert (reading.format, reading.crs, reading.bounds) == (
        "geotiff",
        "EPSG:32633",
        (500000, 3999980, 500030, 4000000),
    )
    found = ranges(only_table(reading))
    assert list(found) == ["red_band", "green_band", "blue_band", "infrared_band", "epsg", "extent"]
    assert (found["red_band"], found["infrared_band"]) == (("1", "5", 1), ("18", "23", 0))
    assert reading.facets.items() >= {"sensor": "kite", "width": "3", "height": "2"}.items()


@pytest.mark.parametrize("kind", ["tiff", "png", "jpeg", "bmp", "webp"])
def test_a_plain_tiff_is_a_picture_like_any_other(kind):
    reading = read(f"scan.{kind}", picture(kind))
    assert (reading.wrapper, reading.format, reading.facets["width"]) == ("image", kind, "5")
    assert ranges(only_table(reading)) == dict.fromkeys(("red_band", "green_band", "blue_band"), ("255", "255", 0))


def test_without_rasterio_a_geotiff_is_a_picture_that_names_the_extra(monkeypatch):
    content = geotiff()
    monkeypatch.setitem(sys.modules, "rasterio", None)
    reading = read("field.tif", content)
    assert (reading.wrapper, reading.needs) == ("image", ["rasterio"])
    assert "lake-kg[geotiff]" in said(reading)


def netcdf(path, kind="NETCDF4"):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.title, file.levels = "Lake heat", [1, 2]
        for name, unit, values in (("lat", "degrees_north", [45, 46]), ("lon", "degrees_east", [9, 10, 11])):
            file.createDimension(name, len(values))
            file.createVariable(name, "f4", name)[:] = values
            file[name].units = unit
        heat = file.createVariable("heat", "i2", ("lat", "lon"), fill_value=-1)
        heat.setncatts({"units": "K", "long_name": "Water temperature", "scale_factor": 0.5})
        heat[:] = np.ma.masked_equal([[280, 281.5, 0], [283, 284, 285]], 0)
    return path


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA"])
def test_netcdf_has_variables_with_dimensions_and_units(tmp_path, kind, monkeypatch):
    monkeypatch.setattr(statistics, "_BLOCK_CELLS", 2)
    path = netcdf(tmp_path / "heat.nc", kind)
    reading = read_path(path)
    assert reading == read("heat.nc", path.read_bytes())
    heat = only_table(reading).columns[2]
    assert (heat.unit, heat.dimensions, heat.description) == ("K", "lat=2, lon=3", "Water temperature")
    assert (heat.datatype, heat.minimum, heat.maximum, heat.nulls) == ("double", "280.0", "285.0", 1)
    assert (reading.facets, reading.bounds) == ({"title": "Lake heat", "levels": "1, 2"}, (9, 45, 11, 46))


def test_hdf5_has_groups_records_and_strings(tmp_path):
    with h5py.File(tmp_path / "run.h5", "w") as file:
        file.attrs["operator"] = np.bytes_("night shift")
        file["probe/log"] = np.array([(1, 2.5), (2, np.nan)], [("step", ">i4"), ("volts", "f8")])
        file["names"], file["gain"], file["none"] = ["a", "b"], 3, h5py.Empty("f")
        file["gain"].attrs["units"] = "dB"
        file.create_dataset("sparse", (1 << 20, 1 << 20), "f4", chunks=(8, 8))
    reading = read_path(tmp_path / "run.h5")
    table = only_table(reading)
    found = ranges(table)
    assert (found["probe/log.volts"], found["names"], found["gain"]) == (
        ("2.5", "2.5", 1),
        ("a", "b", 0),
        ("3", "3", 0),
    )
    assert (found["sparse"], table.columns[0].unit) == ((None, None, None), "dB")
    assert (reading.facets, types(table)["probe/log.step"]) == ({"operator": "night shift"}, "integer")


@pytest.mark.parametrize("name", ["run.h5", "run.nc"])
def test_hdf5_reads_no_other_file(tmp_path, name):
    (tmp_path / "private").write_bytes(b"\7\7")
    with h5py.File(tmp_path / name, "w") as file:
        file.create_dataset("borrowed", (2,), "u1", external=[(str(tmp_path / "private"), 0, 2)])
        file["linked"] = h5py.ExternalLink(str(netcdf(tmp_path / "other.nc")), "/heat")
    reading = read_path(tmp_path / name)
    assert ranges(only_table(reading)) == {"borrowed": (None, None, None)}
    assert "other files is not read" in said(reading)


def trace(kind):
    header = {"network": "XX", "station": "PIER", "channel": "BHZ", "sampling_rate": 20}
    stream = io.BytesIO()
    obspy.Trace(np.arange(-5, 2995, dtype="int32"), header | {"starttime": "2024-03-01"}).write(stream, format=kind)
    return stream.getvalue()


@pytest.mark.parametrize("kind", ["MSEED", "SAC"])
def test_a_trace_is_known_by_its_content(kind):
    reading = read("XX.PIER.2024.061", trace(kind))
    table = only_table(reading)
    [column] = table.columns
    assert (reading.format, table.rows, column.name) == (kind.lower(), 3000, "XX.PIER..BHZ")
    assert (float(column.minimum), float(column.maximum)) == (-5, 2994)
    assert reading.facets["end_time"].startswith("2024-03-01T00:02:29.95")


@pytest.fixture
def samples(tmp_path):
    made = {"a.tif": geotiff(), "a.png": picture("png"), "a.mseed": trace("MSEED"), "a.sac": trace("SAC")}
    return made | {"a.nc": netcdf(tmp_path / "a.nc").read_bytes()}


def test_values_and_statistics_can_be_turned_off(samples):
    for name, content in samples.items():
        private, quick = read(name, content, values=False), read(name, content, statistics=False)
        assert types(only_table(private)) == types(only_table(quick)) == types(only_table(read(name, content)))
        assert (private.bounds, private.title) == (None, None)
        assert private.facets.keys() <= {"width", "height", "mode"}
        assert {found[:2] for found in ranges(only_table(private)).values()} == {(None, None)}
        assert set(ranges(only_table(quick)).values()) == {(None, None, None)}


def test_a_file_that_is_cut_short_is_an_error(samples):
    assert [name for name, content in samples.items() if not read(name, content[:45]).error] == []
    assert "cut short" in read("a.sac", samples["a.sac"][:-8]).error


def test_a_crawl_maps_bands_to_domains_and_keeps_facets_current(client, write, tmp_path):
    root = write({"field.tif": geotiff(), "heat.nc": netcdf(tmp_path / "a.nc").read_bytes()})
    client.crawl(root)
    field, heat = client.show("field.tif"), client.show("heat.nc")
    domains = [str(column.domain).rpartition("/")[2] for column in field.columns]
    assert domains == ["red-band", "green-band", "blue-band", "infrared-band", "epsg", "extent"]
    assert (field.crs, heat.bounding_box) == ("EPSG:32633", "POLYGON((9 45, 11 45, 11 46, 9 46, 9 45))")
    assert (heat.title, heat.columns[2].unit, heat.columns[2].dimensions) == ("Lake heat", "K", "lat=2, lon=3")
    with netCDF4.Dataset(root / "heat.nc", "a") as file:
        del file.title
    client.crawl(root)
    heat = client.show("heat.nc")
    assert (heat.title, heat.facets) == (None, [("levels", "1, 2")])


def test_a_file_waits_for_its_extra_and_is_read_once_that_is_installed(client, write, read_here, monkeypatch):
    root = write({"a.png": picture("png"), "b.png": picture("png", "L"), "c.csv": "a,b\n1,2\n"})
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "PIL", None)
        first = client.crawl(root)
        [warning] = first.warnings
        assert ("lake-kg[images]" in warning, first.unreadable) == (True, [])
        assert (client.show("a.png").format, client.show("a.png").columns) == ("png", [])
        assert client.crawl(root).files_read == 0
    assert client.crawl(root).files_read == 2
    assert (len(client.show("a.png").columns), len(client.show("a.png").versions)) == (3, 1)


def test_pictures_are_alike_by_what_they_show_and_not_by_their_bands(client, read_here, tmp_path):
    (root := tmp_path / "pictures").mkdir()
    for name, seed, side in (("coast.png", 1, 128), ("coast-small.bmp", 1, 64), ("forest.png", 2, 128)):
        cells = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), "uint8")
        Image.fromarray(cells).resize((side, side), Image.Resampling.NEAREST).save(root / name)
    client.crawl(root)
    scores = {each.path: each.score for each in client.similar("coast.png").results}
    assert scores["forest.png"] < 0.55 and scores["coast-small.bmp"] > 0.9
