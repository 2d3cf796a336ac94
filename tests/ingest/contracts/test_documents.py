import json

import pytest
import yaml

from kg.ingest.contracts.document import parse_document
from kg.ingest.contracts.odcs import read_contract
from kg.model.errors import BadInput, TooLarge

HEAD = "apiVersion: v3.1.0\nkind: DataContract\nid: deal\nversion: 1.10\nschema:\n- name: t\n  properties:\n"


def read(text, table=None):
    return read_contract(parse_document(text, "deal.yaml"), table, lambda name: name == "u", ["a"])


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("  - name: a\n   required: true\n", "line 9: not valid YAML"),
        ("  - name: a\n    requird: true\n", "(?s)line 9: .*Did you mean `required`"),
        ("  - name: a\n    unique: perhaps\n", "line 9: `unique` must be true or false"),
        ("  - name: a\n    unique: true\n    unique: false\n", "line 10: `unique` is given twice"),
        ("  - name: a\n    logicalType: int\n", "line 9: `logicalType` cannot be 'int'"),
        ("  - name: a\n    logicalTypeOptions: {pattern: '('}\n", "line 9: the pattern is no regular"),
        ("  - name: a\n    logicalTypeOptions: {minimum: low}\n", "line 9: `minimum` must be a number"),
        ("  - name: a\n    quality: [{metric: nullValues, mustBeBetween: [1]}]\n", "line 9: .*two different"),
        ("  - name: a\n    quality: [{metric: missingValues, arguments: {other: 1}}]\n", "line 9: .*`other`"),
        ("  - name: a\n    relationships: [{to: b}]\n", "line 9: `to` names no table"),
        ("  - logicalType: string\n", "line 8: .*has no `name`"),
        ("  - a\n", "line 8: .*must be a mapping"),
        ("  - name: \x01\n", "line 8: not valid YAML"),
        ("  - name: a\n---\nid: b\n", "line 10: a second document"),
        ("  - name: a\nslaProperties: [{property: latency, value: 1e300, unit: d}]\n", "line 9: .*1,000 years"),
    ],
)
def test_a_fault_is_refused_with_its_line(rest, message):
    with pytest.raises(BadInput, match=message):
        read(HEAD + rest)


@pytest.mark.parametrize("text", [HEAD + "  - &a {name: a, properties: [*a, *a]}", "[" * 5000, "#" * 1_000_001])
def test_an_endless_document_is_refused(text):
    with pytest.raises(TooLarge):
        read(text)


def test_values_stay_as_written_and_merge_keys_apply():
    rest = "  - &a {name: a, enum: [{value: NO}, {value: 007}]}\n  - {<<: *a, name: b}\n"
    contract = read(HEAD + rest)
    assert contract.version == "1.10"
    assert [(each.columns, each.values) for each in contract.clauses if each.values] == [
        ((name,), ("NO", "007")) for name in "ab"
    ]


def test_json_with_tabs_and_escapes_is_read():
    text = json.dumps(yaml.safe_load(HEAD + "  - name: 🙂"), indent="\t")
    assert read(text).clauses[0].columns == ("🙂",)


def test_the_table_is_chosen_by_its_name_and_references_use_physical_names():
    rest = """  - {id: k, name: key, physicalName: KEY_NO}
  id: first
- name: u
  properties: [{name: a, relationships: [{to: schema/first/properties/k}]}]
"""
    reference = read(HEAD + rest).clauses[-1]
    assert (reference.table, reference.values) == ("t", ("KEY_NO",))
    assert read(HEAD + rest, "t").clauses[0].columns == ("KEY_NO",)
    with pytest.raises(BadInput, match="It has: t, u"):
        read(HEAD + rest, "v")
