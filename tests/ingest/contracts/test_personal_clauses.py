"""What a contract quotes of a personal column leaves the graph, and is still tested."""

import io

import pytest

import kg
from kg.admin.restore import restore
from kg.store.folder import StoreFolder

pytestmark = pytest.mark.usefixtures("count_here")
QUOTED = (b"quillwort", b"87654")
CLAUSES = (
    {"name": "plant", "enum": [{"value": "quillwort"}, {"value": "sedge"}]},
    {"name": "plant_code", "logicalTypeOptions": {"pattern": "^(quillwort|sedge)$"}},
    {"name": "mass", "logicalTypeOptions": {"maximum": 87654}},
)


def table(*more):
    rows = [*(f"{n},sedge,sedge,{n}" for n in range(50)), *more]
    return "no,plant,plant_code,mass\n" + "\n".join(rows) + "\n"


def exported(client):
    client.export(output := io.BytesIO())
    return output.getvalue()


def mark(client, name):
    for each in CLAUSES:
        client.tag(name, column=each["name"], personal=True)


def broken(client):
    return sorted(each.column for each in client.test_contracts()[0].having("broken"))


def test_quoted_values_leave_every_copy_and_are_still_tested(client, write, contract_file):
    client.crawl(write({"t_2020-01-01.csv": table()}))
    client.add_contract("t_2020-01-01.csv", contract_file(*CLAUSES))
    client.crawl(write({"t_2020-01-02.csv": table("50,sedge,fern,1")}))
    before = {row["key"] for row in client.query("SELECT ?key { ?d kg:brokenClause ?key }")}
    assert before and all(each in exported(client) for each in QUOTED)
    mark(client, "t_2020-01-02.csv")
    assert [each.column for each in client.contracts()[0].having("broken")] == ["plant_code"]
    # A digest of a clause would confirm a guess of its values.
    assert not any(each in exported(client) for each in (*QUOTED, *(str(key).encode() for key in before)))
    client.prune()
    client.crawl(write({"t_2020-01-03.csv": table("50,fern,sedge,90000")}))
    assert broken(client) == ["mass", "plant"]


@pytest.mark.thorough
def test_a_contract_that_is_added_later_is_withheld_and_an_export_says_what_it_lacks(
    client, folder, write, contract_file, tmp_path
):
    client.crawl(write({"t.csv": table("50,fern,sedge,1")}))
    mark(client, "t.csv")
    for _ in range(2):
        assert client.add_contract("t.csv", file := contract_file(*CLAUSES)).report.outcome == "broken"
    assert [each.type for each in client.events(limit=1000)].count("contract.broken") == 1
    (tmp_path / "all.nq").write_bytes(export := exported(client))
    assert not any(each in export for each in QUOTED)
    client.remove_contract("t.csv")
    client.prune()
    assert not any(QUOTED[0] in each.read_bytes() for each in folder.path.rglob("*") if each.is_file())
    restore(tmp_path / "all.nq", StoreFolder(tmp_path / "restored"))
    with kg.connect(tmp_path / "restored") as restored:
        restored.crawl(write({"t.csv": table()}))
        unchecked = restored.test_contracts()[0].having("not checked")
        assert len(unchecked) == 3 and all("add the contract again" in each.found for each in unchecked)
        assert restored.add_contract("t.csv", file).report.outcome == "passed"
