"""Packs a store made from the demo, which tests/admin/test_formats.py then opens in every later release.

Run it once for each new format, as `python scripts/freeze_store.py /demo`. The folder must not exist.
Its path ends up in the store's IRIs, so choose a plain one.
"""

import os
import shutil
import sys
import tarfile
from pathlib import Path

import kg
from kg.cli.sample_lake import date_sample_lake, push_sample_lineage, write_sample_lake
from kg.store.folder import FORMAT

NOTE = '<urn:example:survey> a <http://www.w3.org/ns/dcat#Dataset> ; <http://purl.org/dc/terms/title> "Survey" .'


def fill(client: kg.Client, lake: Path) -> str:
    """The demo, and one of each thing that lies beside the graph. Returns a reader's token."""
    write_sample_lake(lake)
    date_sample_lake(lake)
    client.crawl(lake)
    push_sample_lineage(client, lake)
    with (lake / "landing/farm/stations.csv").open("r+") as changed:
        changed.write("".join(changed.readlines()[-1:]))
    client.crawl(lake)
    client.tag("landing/shop/customers.csv", description="Everyone who has ordered", keywords=["people"])
    client.push(NOTE, name="survey")
    client.create_catalog("farm", [lake / "landing/farm"])
    client.save_query("mine", "# Every path.\nSELECT ?path { [] kg:path ?path }")
    client.add_trigger("surveys", search="survey")
    return client.create_token("reader", read="farm")


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(place: Path) -> None:
    os.environ["LOGNAME"] = "steward"
    place.mkdir()
    with kg.connect(place / "store") as client, (place / "graph.nq").open("wb") as export:
        (place / "token.txt").write_text(fill(client, place / "lake"))
        client.export(export)
    shutil.rmtree(place / "store/run")
    for diary in (place / "store/graph").glob("LOG*"):
        diary.unlink()
    with tarfile.open(Path(__file__).parent.parent / f"tests/admin/formats/{FORMAT}.tar.xz", "w:xz") as archive:
        for name in ("store", "graph.nq", "token.txt"):
            archive.add(place / name, name, filter=without_owner)
    shutil.rmtree(place)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
