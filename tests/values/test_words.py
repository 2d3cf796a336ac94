import pytest

from kg.values import term_hashes as tokens
from kg.values import words
from kg.values.words import stems


def test_case_accents_and_endings_do_not_tell_words_apart():
    assert stems("CAFÉS, Ｐaintings; cats") == stems("cafe painted_cat") == {"cafe", "paint", "cat"}


def test_scripts_without_spaces_give_pairs_of_signs():
    assert stems("東京都 x") == {"東京", "京都", "x"}


def test_merged_hashes_are_those_of_the_whole():
    words = [f"w{n}" for n in range(500)]
    assert tokens.merged(tokens.hashed(words[:300]), tokens.hashed(words[200:])) == tokens.hashed(words)
    assert len(tokens.unpacked(tokens.hashed(words))) == tokens.PER_COLUMN


def test_words_are_split_and_folded_and_keep_their_places():
    assert words.parts("HTTPServer_orderIDs2 Cities Größe 東京") == [
        *("http", "server", "order", "id", "2", "city", "gross", "東", "京")
    ]
    text = "Cafe\u0301Crème"
    assert [text[word.start : word.end] for word in words.located(text)] == ["Cafe\u0301", "Crème", text]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("homeZIPCodes2", "home zip codes 2"),
        ("customerIDs", "customer ids"),
        ("Código-Postal (país)", "codigo postal pais"),
        ("номерТелефона", "номер телефона"),
        ("user_電話番号", "user 電話番号"),
        ("_ %", ""),
    ],
)
def test_a_name_is_split_and_keeps_its_plurals(name, expected):
    assert words.words_of(name) == tuple(expected.split())


def test_term_hashes_are_those_that_stores_already_hold():
    assert (
        tokens.hashed(stems("orderLines A1_b2 Größe Łódź 東京都")).hex()
        == "9a544d52a9a190622348e16cef4226925a4ac5de989329f576fba9fb"
    )
