import json

import pytest
from click.testing import CliRunner

import kg
from kg.cli import kg as command

BIRDS = "species,habitat,wingspan\nheron,marsh,180\nrobin,garden,21\npuffin,sea cliff,55\nswift,roof,44\n"
FILES = {
    "birds.csv": BIRDS,
    "copy/birds.csv": BIRDS,
    "fugler.csv": "sted,art,cm\nMarshes,Heron,175\nGardens,Robin,20\nSea cliffs,Puffin,53\nRoofs,Owl,40\n",
    "engines.csv": "maker,fuelType\nvolvo,diesel\ntesla,electric\n",
    "motors.jsonl": '{"Maker": "volvo", "fuel_type": "petrol"}\n{"Maker": "fiat", "fuel_type": "diesel"}\n',
    "parted/part-0.csv": "k,v\nx,volvo\ny,volvo\n",
    "parted/part-1.csv": "k,v\nx,tesla\ny,tesla\n",
    "tunes.csv": "title,composer\nbolero,ravel\nfinlandia,sibelius\n",
    "one.bin": "\0\1\2",
    "two.bin": "\0\1\2",
    "empty1.txt": "",
    "empty2.txt": "",
}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    return tmp_path_factory.mktemp("similar").resolve()


@pytest.fixture(scope="module")
def lake(place):
    for name, text in FILES.items():
        (place / "lake" / name).parent.mkdir(parents=True, exist_ok=True)
        (place / "lake" / name).write_text(text)
    with kg.connect(place / "store") as client:
        client.crawl(place / "lake", jobs=1)
        yield client


def pairs(result):
    return [(each.column, each.other_column) for each in result.columns]


def test_a_copy_is_named_and_a_table_under_other_headers_comes_next(lake):
    copy, other = lake.similar("birds.csv").results
    assert (copy.path, copy.duplicate, copy.score) == ("copy/birds.csv", True, 1)
    assert (other.path, other.duplicate, other.schema_score) == ("fugler.csv", False, 0)
    assert pairs(other) == [("species", "art"), ("habitat", "sted"), ("wingspan", "cm")]


def test_spellings_of_a_name_align_and_the_values_of_all_parts_count(lake):
    motors, parted = lake.similar("engines.csv").results
    assert (motors.schema_score, pairs(motors)) == (1, [("maker", "Maker"), ("fuelType", "fuel_type")])
    assert (parted.path, pairs(parted), parted.columns[0].score) == ("parted", [("maker", "v")], 0.95)


def test_black_boxes_can_be_duplicates_but_empty_files_cannot(lake):
    assert [(each.path, each.duplicate) for each in lake.similar("one.bin").results] == [("two.bin", True)]
    assert lake.similar("empty1.txt").results == []


def test_clusters_tighten_with_the_threshold(lake):
    def paths(threshold):
        return [[member.path for member in each.members] for each in lake.clusters(threshold=threshold).results]

    assert ["birds.csv", "copy/birds.csv", "fugler.csv"] in paths(0.2)
    assert paths(1)[0] == ["birds.csv", "copy/birds.csv"]


def test_a_pushed_link_shows_from_both_ends_with_its_figures(lake, place):
    tunes, other = ((place / "lake" / name).as_uri() for name in ("tunes.csv", "empty2.txt"))
    lake.push(f"""@prefix kg: <https://w3id.org/lake-kg#> .
        <{tunes}> kg:similarTo <{other}> ;
            kg:similarityLink [ a kg:SimilarityLink ; kg:target <{other}> ; kg:score 0.9 ; kg:metric "review" ] .""")
    for one, far in (("tunes.csv", "empty2.txt"), ("empty2.txt", "tunes.csv")):
        found = [(each.path, each.pushed, each.score, each.metric) for each in lake.similar(one).results]
        assert found == [(far, True, 0.9, "review")]


def test_bad_requests_name_their_cause(lake):
    with pytest.raises(kg.NotFound, match="nothing"):
        lake.similar("nothing.csv")
    with pytest.raises(kg.BadInput, match="limit"):
        lake.similar("birds.csv", limit=0)
    with pytest.raises(kg.BadInput, match="threshold"):
        lake.clusters(threshold=2)


def test_the_commands_print_alignments_and_clusters(lake, place):
    def run(*words):
        return CliRunner().invoke(command, [*words, "--store", str(place / "store")], catch_exceptions=False).stdout

    assert "species = art" in run("similar", "birds.csv")
    assert len(json.loads(run("similar", "birds.csv", "--limit", "1", "--json"))["results"]) == 1
    assert "2 datasets with habitat, species, wingspan" in run("clusters", "--threshold", "1")
