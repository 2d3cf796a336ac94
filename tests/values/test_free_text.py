"""Names, addresses and tokens that have no form to know them by."""

import base64
import io
import random

import pytest

from kg.values.free_text import mask_searched, mask_shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("left with Oyelaran Wongsakul at 12 Quarry Lane", "left with *** at ***"),
        ("Ingrid asked about the VAT. Then she rang Mr. Okafor", "*** asked about the VAT. Then she rang ***. ***"),
        ("ring me on 0412 345 678 before 2031-05-04", "ring me on *** before 2031-05-04"),
        ("call Maria Lindqvist", "call ***"),
        ("Paket liegt bei Jörg Weiß, Lindenstraße 5", "Paket liegt bei ***, ***"),
        ("Saint Vincent and the Grenadines", None),
        ("Strongly agree with this statement", None),
        ("Blue Cotton Shirt", None),
        ("QuarterlyRevenueByRegion2031", None),
        ("0b9e4c1a-77d2-4f6e-9a3b-5c8d2e1f7a60", None),
    ],
)
def test_a_sentence_loses_its_proper_nouns_and_a_label_keeps_them(text, shown):
    assert mask_shown([text]) == [shown or text]


def test_searched_text_loses_people_and_streets_and_keeps_places():
    text = "sent from New York to Maria Lindqvist at 12 Quarry Lane in Rotterdam"
    assert mask_searched(text) == "sent from New York to *** at *** in Rotterdam"


def test_a_crawl_stores_no_token_and_no_name_until_the_column_is_cleared(client, write):
    draw = random.Random(4)
    tokens = [base64.urlsafe_b64encode(draw.randbytes(24)).decode() for _ in range(8)]
    note = "Maria Lindqvist says that the heron was seen again by the weir on day"
    root = write({"t.csv": "ref,remark\n" + "".join(f"{each},{note} {n}\n" for n, each in enumerate(tokens))})

    def stored():
        client.crawl(root)
        client.export(output := io.BytesIO())
        return [each for each in ("Lindqvist", *tokens) if each.encode() in output.getvalue()]

    assert stored() == []
    assert client.search("heron").total == 1 and client.search("Lindqvist").total == 0
    (root / "t.csv").write_text((root / "t.csv").read_text() + "x,y\n")
    for column in ("ref", "remark"):
        client.tag("t.csv", column=column, personal=False)
    assert {"Lindqvist", tokens[0]} <= set(stored())


def test_a_word_that_opens_a_sentence_is_no_given_name():
    assert mask_searched("The Netherlands took it. An OpenLineage event came").count("***") == 0
