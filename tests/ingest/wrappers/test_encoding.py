import io

import pytest

from kg.ingest.wrappers.encoding import decode_head, open_text
from kg.ingest.wrappers.source import HEAD_BYTES, Source
from kg.model.errors import Unreadable
from kg.model.reading import ReadOptions

TEXT = "café,prix €\ncrème,12\n"


def decoded(data, **options):
    stream, remarks = open_text(Source("menu.csv", lambda: io.BytesIO(data), ReadOptions(**options)))
    with stream:
        return stream.read(), remarks


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_common_encodings_give_the_same_text(encoding):
    text, remarks = decoded(TEXT.encode(encoding))
    assert text == decode_head(TEXT.encode(encoding)) == TEXT
    assert bool(remarks) == (not encoding.startswith("utf-8"))


@pytest.mark.parametrize(
    ("line", "encoding"),
    [("Москва,столица и самый большой город страны\n", "cp1251"), ("東京,日本の首都であり最大の都市です\n", "cp932")],
)
def test_other_scripts_are_not_taken_for_western_text(line, encoding):
    assert decoded((line * 5).encode(encoding))[0] == line * 5


def test_a_late_windows_byte_is_read_and_remarked_on():
    text = "plain,line\n" * 30_000 + TEXT
    found, [remark] = decoded(text.encode("cp1252"))
    assert found == text
    assert remark.ambiguous
    assert "`encoding`" in remark.text


def test_a_character_across_the_end_of_the_head_is_still_utf8():
    text = "x" + "é" * 100_000
    assert decoded(text.encode()) == (text, [])


def test_a_stated_encoding_is_used_without_a_remark():
    assert decoded("Łódź\n".encode("cp1250"), encoding="cp1250") == ("Łódź\n", [])


@pytest.mark.parametrize("encoding", ["utf-8", "no-such-encoding", "hex"])
def test_a_wrong_setting_is_an_error_that_names_it(encoding):
    with pytest.raises(Unreadable, match="`encoding`"):
        decoded(TEXT.encode("cp1252"), encoding=encoding)


@pytest.mark.parametrize("before", [HEAD_BYTES - 1, HEAD_BYTES, 3 * HEAD_BYTES - 1])
def test_utf8_that_first_shows_at_the_edge_of_a_block_is_utf8(before):
    text = "x" * before + "€\n"
    assert decoded(text.encode()) == (text, [])


def test_repeated_keys_do_not_sway_detection():
    text = '{"id": 1, "address": {"city": "Tromsø"}, "on": "2024-03-01"}\n' * 50
    assert decoded(text.encode("cp1252"))[0] == text


def test_bytes_that_contradict_the_detected_encoding_are_replaced_and_remarked_on():
    text = TEXT + "plain,line\n" * 30_000
    found, [remark] = decoded(text.encode() + b"caf\xe9\n")
    assert (found, remark.ambiguous) == (text + "caf\ufffd\n", True)


@pytest.mark.parametrize("word", ["café", "£5", "José", "Tromsø", "città"])
def test_one_accent_in_a_western_table_is_enough(word):
    text = "id,name\n" + "".join(f"{n},tea\n" for n in range(200)) + f"200,{word}\n"
    assert decoded(text.encode("cp1252"))[0] == text


@pytest.mark.parametrize("text", ["Zoë,1\n", TEXT, "東京,1\nМосква,2\n"])
def test_a_stray_byte_spoils_only_itself(text):
    found, [remark] = decoded(b"caf\xe9,0\n" + text.encode())
    assert (found, remark.ambiguous) == ("caf\ufffd,0\n" + text, True)
