import pytest

from kg.values.contact import has_contact, mask_contact, mask_personal, may_be_personal


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("write to k.berg+shop@mail.example.org.", "write to ***."),
        ("Kari Berg <kari@example.no>, and others", "***, and others"),
        ('"Berg, Kari" <kari@example.no>', "***"),
        ("mailto:jörg@müller.example", "mailto:***"),
        ("https://example.org/leave?who=kari%40example.no&list=3", "https://example.org/leave?who=***&list=3"),
        ("https://example.org?who=kari@example.no", "https://example.org?who=***"),
        ("https://example.org,kari@example.no", "https://example.org,***"),
        ("Tel/Fax: 22123456", "Tel/Fax: ***"),
        ("kari [at] example [dot] no", "***"),
        ("a long note that ends with kari@exa…", "a long note that ends with ***…"),
        ("ring +47 22 12 34 56 after lunch", "ring *** after lunch"),
        ("+81-3-1234-5678", "***"),
        ("Tel.: 030 / 123 45 67", "Tel.: ***"),
        ("call me on (020) 7946 0123", "call me on ***"),
        ("ask (415) 555-2671 or 415.555.2671", "ask *** or ***"),
    ],
)
def test_contact_details_are_masked_within_text(text, masked):
    assert mask_contact(text) == masked
    assert has_contact(text)
    assert not has_contact(masked)


@pytest.mark.parametrize(
    "text",
    [
        "logo@2x.png",
        "react@18.2.0",
        "vue@3.0.0-rc.next",
        "https://example.org/mobile/48151623?page=2 and /scans/cell/run_7654321.tif",
        "the call took 48151623 ns in mobile build 20240315",
        "@handle says 3 @ 4.50",
        "postgresql://etl@db.example.org/shop",
        "2024-03-01T10:00:00+01:00 2024-03-02",
        "+12.3456789",
        "call on 2024-03-01",
        "order 123-4567-890, ISBN 978-0-306-40615-7",
        "4111 1111 1111 1112",
    ],
)
def test_what_only_resembles_them_is_left_alone(text):
    assert mask_personal(text) == text


def test_numbers_of_cards_accounts_and_social_security_are_masked():
    text = "paid by 4111 1111 1111 1111 from GB82 WEST 1234 5698 7654 32, for 536-90-4399"

    assert mask_personal(text) == "paid by *** from ***, for ***"
    assert not has_contact(text)


@pytest.mark.parametrize(
    "text", ["a@b.no", "a＠b.no", "a%40b.no", "a [at] b.no", "a(at)b.no", "call 2 (1) 23-45.6", "é +47 22 12 34 56"]
)
def test_the_quick_test_misses_nothing_that_would_be_masked(text):
    assert mask_personal(text) != text
    assert may_be_personal(f"before\n{text}\nafter")
