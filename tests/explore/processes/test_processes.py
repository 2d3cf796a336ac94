import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import kg
from kg.cli import kg as root_command
from kg.rdf.vocabulary import PREFIXES

HOSPITAL = Path(__file__).parents[3] / "examples/hospital/hospital.ttl"
HEAD = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    return tmp_path_factory.mktemp("hospital")


@pytest.fixture(scope="module")
def hospital(place):
    with kg.connect(place) as client:
        assert not client.push(HOSPITAL).warnings
        yield client


def names(things):
    return [thing.name for thing in things]


def test_extracting_drugs_takes_seven_steps_over_four_operators(hospital):
    drugs = hospital.process("SP2.1 Extract drugs")
    assert (len(drugs.steps), drugs.operators) == (7, ["FL", "AGGR", "CNSLD", "JOIN"])
    assert drugs.steps[1].inputs == ["#1", "medpra"]
    assert drugs.environment == {"database": "Oracle"}


def test_the_trauma_team_finds_the_reports_their_tables_the_code_and_its_author(hospital):
    (found,) = hospital.processes("Hospitalization report").results
    assert not hospital.processes("neuropsychological").results
    reports = hospital.process(found.iri)
    assert names(reports.inputs) == ["report", "report_text", "report_type"]
    assert reports.authors == ["Data scientist"]
    assert reports.code.location.endswith("rebuild_reports.py")


def test_processes_are_found_by_what_they_join_read_write_and_do(hospital):
    assert names(hospital.processes(joins=["presc", "art"]).results) == ["SP2.1 Extract drugs"]
    assert names(hospital.processes(joins=["extracted_drug", "extracted_diag"]).results) == [
        "SP2.2 Validate terminologies"
    ]
    assert not hospital.processes(joins=["presc", "diag"]).results
    assert names(hospital.processes(reads="validated_patient", writes="cdm_person").results) == [
        "SP1.3 Transform to OMOP"
    ]
    found = hospital.processes(operators=["aggr", "JOIN"], limit=1)
    assert (names(found.results), found.total) == (["SP2.1 Extract diagnoses"], 2)


def test_what_was_made_from_a_source_and_what_ran_on_a_dataset(hospital):
    (product,) = hospital.made_from("patient").results
    assert (product.dataset.name, names(product.processes)) == ("extracted_patient", ["SP1.1 Extract patients"])
    runs = hospital.operations(dataset="extracted_drug").results
    assert [run.label[:5] for run in runs] == ["SP2.2", "SP2.1"]
    assert runs[0].agents == ["Reviewing doctor"]


def test_a_process_generates_what_its_sub_processes_do(hospital):
    whole = hospital.process("p2 map terminologies")
    assert len(whole.sub_processes) == len(whole.outputs) == 6


def test_a_wrong_question_is_refused(hospital):
    with pytest.raises(kg.NotFound, match="kg process list"):
        hospital.process("nothing")
    with pytest.raises(kg.BadInput, match="no operator"):
        hospital.processes(operators="SORT")
    with pytest.raises(kg.BadInput, match="two datasets"):
        hospital.processes(joins="presc")


def test_sources_that_never_meet_are_not_joined(client):
    datasets = "".join(f'<urn:d:{name}> a kg:Dataset ; rdfs:label "{name}" . ' for name in "abcd")
    client.push(f'{HEAD}{datasets}<urn:p> a kg:OperationType ; kg:expression "JOIN((a, b), k); MERGE(c, d)" .')
    assert client.processes(joins=["a", "b"]).total == 1
    assert client.processes(joins=["a", "c"]).total == 0


def test_plain_prov_and_sources_give_the_same_answers(client):
    client.push(f"""{HEAD}
        <urn:p> a prov:Plan ; rdfs:label "Fetch" . <urn:s> a kg:Source ; rdfs:label "Weather service" .
        <urn:r> a prov:Activity ; prov:used <urn:s> ; prov:qualifiedAssociation [ prov:hadPlan <urn:p> ] .
        <urn:e> a prov:Entity ; rdfs:label "rain" ; prov:wasGeneratedBy <urn:r> .""")
    (product,) = client.made_from("Weather service").results
    assert (product.dataset.name, names(product.processes)) == ("rain", ["Fetch"])
    assert client.operations(dataset="rain").total == 1


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["list", "drug", "--operator", "JOIN"], "SP2.1 Extract drugs"),
        (["joining", "diag", "stay_diag"], "SP2.1 Extract diagnoses"),
        (["made-from", "report"], "hospitalization_reports"),
        (["ran-on", "presc"], "2020-03-02"),
        (["outputs", "P1 Feed OMOP clinical tables"], "omop_person"),
        (["show", "SP2.1 Extract drugs"], "ehden/drugs.sql"),
    ],
)
def test_each_command_prints_text_and_json(hospital, place, words, expected):
    text, data = (
        CliRunner().invoke(root_command, ["process", *words, "--store", str(place), *more]) for more in ([], ["--json"])
    )
    assert expected in text.stdout
    assert expected in json.dumps(json.loads(data.stdout))
