import random
import re

import pytest

from kg.ingest.process.algebra import parse_expression
from kg.model.errors import BadInput

DRUGS = (
    "DS_{extracted_drug} ← CNSLD(AGGR(FL(JOIN((JOIN((JOIN((JOIN((presc, medic), (presc.drugid = medic.drugid)), "
    "medpra), (presc.drugid = medpra.drugid(+))), medbook), (presc.drugid = medbook.medid)), art), "
    "(mdbook.artid = art.artid)), (presc.cancel =)), (presc.drugid, medic.meducd, art.ucd, presc.drugname, "
    "medic.meddrugname, art.artdrugname), COUNT(presc.drugid)), check_missing_value(presc.drugid))"
)


def test_the_papers_application_has_seven_steps_over_four_operators():
    steps = parse_expression(DRUGS)
    assert [step.operator for step in steps] == ["JOIN"] * 4 + ["FL", "AGGR", "CNSLD"]
    assert (steps[1].inputs, steps[1].argument) == ((0, "medpra"), "(presc.drugid = medpra.drugid(+))")
    assert steps[4].argument == "(presc.cancel =)"
    assert steps[6].result == "DS_{extracted_drug}"


@pytest.mark.parametrize(
    ("text", "operator", "inputs", "argument"),
    [
        ("MERGE(a, b, c)", "MERGE", ("a", "b", "c"), ""),
        ("MERGE((a, b, c), distinct rows)", "MERGE", ("a", "b", "c"), "distinct rows"),
        ("MERGE(a, b, 10%)", "MERGE", ("a", "b"), "10%"),
        ("MERGE(a, b, totals, total)", "MERGE", ("a", "b", "totals"), "total"),
        ("JOIN((a, b), a.x = b.x)", "JOIN", ("a", "b"), "a.x = b.x"),
        ("join(a, b, a.x = b.x)", "JOIN", ("a", "b"), "a.x = b.x"),
        ("CLAC(patient, (today() - born))", "CALC", ("patient",), "(today() - born)"),
        ("x<-FL((a), (n<-1 and s = ':)'))", "FL", ("a",), "(n<-1 and s = ':)')"),
        ("FL(\"d'été 1.csv\", l'âge de l'enfant)", "FL", ("d'été 1.csv",), "l'âge de l'enfant"),
        ("FL(<s3://b/k,1>)", "FL", ("s3://b/k,1",), ""),
    ],
)
def test_each_form_is_read(text, operator, inputs, argument):
    (step,) = parse_expression(text)
    assert (step.operator, step.inputs, step.argument) == (operator, inputs, argument)


def test_a_name_stands_for_the_latest_result_that_was_given_it():
    steps = parse_expression("x <- FL(x, 1); x = FMT(x, Semi-structured)\ny := MERGE(x, z);")
    assert [step.inputs for step in steps] == [("x",), (0,), (1, "z")]
    assert steps[1].structure == "SemiStructured"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "line 1, column 1: expected an operator"),
        ("FL(a, x)\n  SORT(a)", "line 2, column 3: 'SORT' is none of"),
        ("FL(a, (x > 1", "column 7: this '(' is never closed"),
        ("FL(a, (x > 1)", "column 14: expected ')'"),
        ("FL(a, [x))", "column 9: expected ']'"),
        ("FL(a, x))", "column 9: expected an operator"),
        ("FL(a, )", "expected an argument"),
        ("JOIN((a), x)", "at least two inputs"),
        ("FL((a, b), x)", "one input"),
        ("CALC(a)", "needs a function"),
        pytest.param("FL(" * 20_000, "nested more than", id="deep"),
        pytest.param("FL(a);" * 501, "more than 500 Steps", id="many"),
        pytest.param(" " * 100_001, "longer than", id="long"),
    ],
)
def test_a_fault_is_named_with_its_place(text, fault):
    with pytest.raises(BadInput, match=re.escape(fault)):
        parse_expression(text)


def test_mangled_text_is_read_or_refused_and_nothing_else():
    chance, outcomes = random.Random(5), set()
    pieces = [*"()[]{},;'\"`<>=\n \0é", "<-", "MERGE(", "JOIN((", "FMT(", "total", "5%"]
    for _ in range(3000):
        text = chance.choice([DRUGS, "a <- MERGE(b, FL(c, 'x'), 5%); FMT(a, json)"])
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(pieces) * chance.randint(0, 2) + text[at + chance.randint(0, 3) :]
        try:
            steps = parse_expression(text)
        except BadInput as error:
            assert re.search(r"line \d+, column \d+", error.cause), text
            outcomes.add("refused")
        else:
            assert all(operand < n for n, step in enumerate(steps) for operand in step.inputs if type(operand) is int)
            assert all(step.argument in text for step in steps)
            outcomes.add("read")
    assert outcomes == {"read", "refused"}
