"""Long text fields of tables and JSON are found by their words, unless they are personal."""

import json

from kg.model.reading import LONGEST_TEXT, Column, ReadOptions, Table
from kg.values import long_texts
from kg.values.gate import Gate

NUMBERS = [str(n) for n in range(90)]


def remarks(word):
    """Make sentences of which one, neither frequent nor first nor last, ends in a rare word."""
    return [
        f"Crate {n} was left beside the gate until the driver came back for it {word * (n == 57)}" for n in range(90)
    ]


def table(**columns):
    return "\n".join(map(",".join, [columns, *zip(*columns.values(), strict=True)])) + "\n"


def found(client, word):
    return [(hit.path, hit.why[0].column) for hit in client.search(f'"{word}"')]


def test_long_texts_are_found_until_they_are_personal(client, folder, write, read_here):
    files = {
        "crates.csv": table(remark=remarks("quokka zq7@example.org"), verdict=remarks("numbat")),
        "posts.json": json.dumps([{"post": {"body": text}} for text in remarks("wombat")]),
        **{
            f"log/day={n}/part-0.csv": table(crate=NUMBERS, entry=remarks(word))
            for n, word in enumerate(("dingo", "bilby"))
        },
    }
    client.crawl(lake := write(files))
    assert found(client, "quokka") == [("crates.csv", "remark")]
    assert found(client, "wombat") == [("posts.json", "post.body")]
    assert found(client, "dingo") == found(client, "bilby") == [("log", "entry")]
    assert found(client, "zq7") == []

    client.tag("crates.csv", column="remark", personal=True)
    client.tag("log", column="entry", personal=True)
    assert found(client, "quokka") == found(client, "dingo") == []
    assert found(client, "numbat") == [("crates.csv", "verdict")]
    client.crawl(write({"log/day=2/part-0.csv": table(crate=NUMBERS, entry=remarks("galah"))}))
    assert found(client, "galah") == found(client, "bilby") == []

    (folder.path / "kg.toml").write_text('[[rule]]\nmatch = "*.json"\nvalues = false\n')
    client.crawl(lake)
    assert found(client, "wombat") == []


def test_a_large_commit_indexes_the_texts_that_it_brings_and_not_those_that_it_withholds(client, write, folder):
    client.crawl(write({"first.csv": "a,b\n1,2\n"}))
    letters = {f"letter-{'abcdefg'[n // 7]}{'hijklmn'[n % 7]}.txt": f"The echidna dug hole {n}." for n in range(45)}
    client.crawl(lake := write(letters))
    assert client.search("echidna").total == 45

    (folder.path / "kg.toml").write_text('[[rule]]\nmatch = "*.txt"\nvalues = false\n')
    client.crawl(lake / "first.csv")  # applies the rule to all, and reads none of them again
    assert (client.search("echidna").total, client.search("letter").total) == (0, 45)


def test_columns_share_a_bounded_room():
    wordy = [f"{n} " + "word " * 200 for n in range(300)]
    columns = [Column(name="a", texts=wordy), Column(name="b\n", texts=["brief"]), Column(name="c", texts=wordy)]
    Gate([]).screen_table(Table(columns=columns), ReadOptions())

    texts = long_texts.unpacked(text := long_texts.packed("", columns))
    assert LONGEST_TEXT - 100 < len(text) <= LONGEST_TEXT
    assert texts["b\n"] == "brief"
    assert abs(len(texts["a"]) - len(texts["c"])) < 10


def test_codes_and_addresses_are_no_long_text():
    assert not long_texts.is_long_text(["f" * 64, "https://example.org/" + "a/" * 40, "a few short words"])
    assert long_texts.is_long_text(["渡し船は毎朝港を出ます。" * 5])


def test_a_search_names_the_texts_that_it_saw_only_in_part(client, write, read_here):
    many = [f"the load no {n} was still there when the driver came back for it" for n in range(2000)]
    files = {"short.csv": table(remark=remarks("quokka")), "long.csv": table(remark=many)}
    client.crawl(write(files | {"diary.txt": "Rain again today. " * 6000 + "quokka", "note.txt": "Rain again."}))
    assert "text of diary.txt, long.csv is indexed" in client.search("quokka").notice
    assert "text of long.csv is indexed" in (rain := client.search("rain")).notice
    assert [why.text[:4] for hit in rain for why in hit.why if why.field == "text"] == ["Rain", "Rain"]
    assert client.search("driver format:csv").notice is None
