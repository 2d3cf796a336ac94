"""Names, addresses and tokens that have no form to know them by."""

import base64
import io
import random
from urllib.parse import quote

import pytest

from kg.values.free_text import mask_searched, mask_shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("left with Oyelaran Wongsakul at 12 Quarry Lane", "left with *** at ***"),
        ("Ingrid asked about the VAT. Then she rang Mr. Okafor", "*** asked about the VAT. Then she rang ***. ***"),
        ("ring me on 0412 345 678 before 2031-05-04", "ring me on *** before 2031-05-04"),
        ("call Maria Lindqvist", "call ***"),
        ("Paket liegt bei Jörg Weiß, Lindenstraße 5", "*** bei ***, ***"),
        ("left it with oyelaran wongsakul at 12 quarry close", "left it with *** at *** quarry close"),
        ("it's mark baker's turn, he didn't come", "it's ***'s turn, he didn't come"),
        ("my password is hunter2x for now", "my password is *** for now"),
        ("call tomasz kowalczyk", "call ***"),
        ("请把包裹交给王小明，然后给我回电话", "***，***"),
        ("تم تسليم الطرد إلى فاطمة صباح اليوم", "***"),
        ("ฝากพัสดุไว้กับสมชายที่หน้าบ้านแล้ว", "***"),
        ("不锈钢保温杯", None),
        ("삼성 Galaxy 스마트폰", None),
        ("pan de centeno integral", None),
        ("Saint Vincent and the Grenadines", None),
        ("Strongly agree with this statement", None),
        ("Blue Cotton Shirt", None),
        ("QuarterlyRevenueByRegion2031", None),
        ("0b9e4c1a-77d2-4f6e-9a3b-5c8d2e1f7a60", None),
    ],
)
def test_a_sentence_loses_its_proper_nouns_and_a_label_keeps_them(text, shown):
    assert mask_shown([text]) == [shown or text]


@pytest.mark.parametrize(
    ("text", "searched"),
    [
        ("from New York to Maria Lindqvist at 12 Quarry Lane in Rotterdam", "from New York to *** at *** in Rotterdam"),
        ("At 14 Elm Street we met", "At *** we met"),
        ("ship to 2008 Wall Street or Avenida Paulista 2001", "ship to *** or ***"),
        ("ingrid halvorsen of 12 quarry lane rang john smith", "*** of *** rang ***"),
        ("bitte zur lindenstraße 5, sinon 3 rue des lilas", "bitte zur ***, sinon ***"),
        ("Mr Oyelaran met Giulia Vvkelson. Vvkelson left", "Mr *** met ***. *** left"),
        ("ask Oyelaran Maria Lindqvist or Anna Maria Baker", "ask *** or ***"),
        ("Jean-Pierre Dupont and Mark Carpenter came", "*** and *** came"),
        ("田中さんに渡す。王小明先生：建国路88号", "***さんに渡す。***先生：***"),
        ("the crash of Wall Street 2008 hurt", None),
        ("In 2008 Wall Street fell", None),
        ("Monitoring 5 hosts in Alaska 2020", None),
        ("Page Size", None),
        ("a red star shone for 2 hours on the road to santa clara", None),
    ],
)
def test_searched_text_loses_people_and_streets_and_keeps_places(text, searched):
    assert mask_searched(text) == (searched or text)


def test_a_document_and_a_long_text_are_masked_alike(client, write):
    token = "q7Zk2LmP9xW4vB8nR3tY6uJ1"
    note = f"At 14 Elm Street, Mrs Oyelaran told ingrid halvorsen of a heron, of {token} and of Wall Street 2008"
    others = "".join(f"{n},the weir was looked at again and nothing was found on day {n}\n" for n in range(9))
    client.crawl(write({"minutes.txt": note, "log.csv": f'n,remark\n{others}9,"{note}"\n'}))
    found = [client.search(f'"{word}"').total for word in ("Elm", "Oyelaran", "halvorsen", token)]
    assert found == [0, 0, 0, 0]
    assert client.search("heron").total == client.search('"Wall Street"').total == 2


def test_categories_and_products_are_shown_whole_in_any_language(client, write):
    answers = [
        f"ni de acuerdo ni en desacuerdo con {each}" for each in ("ello", "eso", "esto", "ella", "él", "nada", "todo")
    ]
    rows = (f"{answers[n % 7]},pan de centeno con semillas {n},lo dejé con oyelaran el día {n}\n" for n in range(21))
    client.crawl(write({"t.csv": "respuesta,producto,nota\n" + "".join(rows)}))
    answer, product, note = (column.minimum for column in client.show("t.csv").columns)
    assert (answer, product) == (min(answers), "pan de centeno con semillas 0") and "oyelaran" not in note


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


def test_an_unlisted_name_in_a_guessed_header_is_not_stored(client, write):
    rows = "มาลี บุญมา,tin\nวีระ ชัยชนะ,iron\nกานดา ศรีสุข,lead\n"
    client.crawl(write({"bare.csv": f"สมชาย ใจดี,gold\n{rows}", "headed.csv": f"ชื่อ นามสกุล,metal\n{rows}"}))
    client.export(output := io.BytesIO())
    assert not [name for name in ("สมชาย", "มาลี", quote("สมชาย")) if name in output.getvalue().decode()]
    assert [client.show(each).columns[0].name for each in ("bare.csv", "headed.csv")] == ["***", "ชื่อ นามสกุล"]
