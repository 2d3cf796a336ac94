"""Which columns are personal, which only may be, and which are left alone."""

import pytest
from stdnum import luhn
from stdnum.br import cpf
from stdnum.pl import pesel

GIVEN = "Ingrid|Mateo|Siobhan|Giulia|Kwame|Priya|Tomasz|Fatima|Henrik|Chiara"
FULL = "Ingrid Halvorsen|Okafor, Chinedu|Dr. Mei Tanaka|Luís de Almeida|J. Whitaker|ANNA KOWALCZYK"
BIRTHS = "|".join(f"{n + 13}.{n % 9 + 1:02}.{1941 + 5 * n}" for n in range(12))
PESELS = "|".join(start + pesel.calc_check_digit(start) for start in (f"8{n}0{n}1{n}4{n}27" for n in range(1, 8)))
CPFS = "|".join(cpf.format(n) for n in map(str, range(39053344700, 39053345400)) if cpf.is_valid(n))
NOTES = "|".join(f"The parcel {n} was left at the gate." for n in range(20))
THAI = "สมชาย ใจดี|มาลี บุญมา|วีระ ชัยชนะ"
SPANISH_MOBILES = "612 34 56 78|699 01 22 33|655 87 12 09|722 45 67 01|633 90 18 27"


@pytest.mark.parametrize(
    ("cells", "domain"),
    [
        (GIVEN, "given-name"),
        ("Дмитрий|Ольга|Сергей|Наталья|Андрей|Ирина|Михаил", "given-name"),
        ("Halvorsen|Kowalczyk|Bianchi|Okafor|Lindqvist|Fitzgerald|Nakamura|Petrescu", "family-name"),
        ("王|李|张|刘|陈|杨|赵", "family-name"),
        (FULL, "person-name"),
        ("김민준|이서연|박지호|최수아|정예준|강하은", "person-name"),
        ("佐藤 健太|鈴木 花子|高橋 大輔|田中 美咲|伊藤 翔|渡辺 陽子", "person-name"),
        ("Νίκος Παπαδόπουλος|Ελένη Γεωργίου|Κώστας Νικολάου|Μαρία Οικονόμου|Γιώργος Δημητρίου", "person-name"),
        ("محمد حسن|فاطمة علي|أحمد خالد|ليلى إبراهيم|عمر يوسف", "person-name"),
        ("12 Alder Road|Flat 3, 7 Mill Lane|4410 N Cedar Ave Apt 2", "street-address"),
        ("Lindenstraße 4|Rue des Lilas 18|ul. Długa 5/7|Kerkstraat 101|Calle Mayor 3", "street-address"),
        (
            "東京都港区芝公園4丁目2-8|北京市朝阳区建国路88号|서울특별시 종로구 세종대로 175|ул. Ленина, д. 5",
            "street-address",
        ),
        (BIRTHS, "birth-date"),
        (PESELS, "national-id"),
        ("219-09-9991|457-55-5461|078-05-1121|536-22-1874", "national-id"),
        (CPFS, "tax-id"),
        ("020 7946 0018|0161 496 0754|0113 496 0231|07400 123456", "phone"),
        (SPANISH_MOBILES, "phone"),
        (f"{NOTES}|Write to ola@example.org|Ring 020 7946 0018 first", "contact-text"),
        ("|".join(f"ghp_{letter * 30}1234" for letter in "abc"), "secret"),
    ],
)
def test_values_prove_a_domain_under_a_meaningless_name(judged, cells, domain):
    assert judged(col7=cells) == [domain]


@pytest.mark.parametrize(
    ("name", "cells", "domain"),
    [
        ("Kundenvorname", "Xaverl|Zenzi", "given-name"),
        ("นามสกุล", "ใจดี|รักไทย", "family-name"),
        ("客户姓名", "欧阳明|司马光", "person-name"),
        ("imię i nazwisko", "Anna Nowak|Piotr Zieliński", "person-name"),
        ("store_manager", FULL, "person-name"),
        ("Lieferadresse", "Am Markt|Im Winkel", "street-address"),
        ("date de naissance", "2015-03-04|2016-07-21", "birth-date"),
        ("dob", "19840312|19991130", "birth-date"),
        ("NationalIDNumber", "48213377|90155212", "national-id"),
        ("passport_no", "X1234567|533380006", "passport-number"),
        ("Gehalt", "3100.50|4250.00", "pay"),
        ("salary_amount", "$52,000|$61,000", "pay"),
        ("race", "White|Black|Asian", "ethnicity"),
        ("Konfession", "ev|rk", "religion"),
        ("condition", "Asthma|Type 2 diabetes|Gout", "health"),
        ("sexual_orientation", "Straight|Gay", "sexual-orientation"),
        ("apiKey", "abc|def", "secret"),
        ("pin_password", "1234|9999", "secret"),
    ],
)
def test_a_name_and_values_prove_a_domain_together(judged, name, cells, domain):
    assert judged(**{name: cells}) == [domain]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("c", "Halvorsen AS|Bianchi e figli|Okafor Ltd|Martin & Sons|Lindqvist|Keller GmbH"),
        ("c", "Florence|Austin|Sydney|Lincoln|Victoria|Nancy|Orlando|Regina"),
        ("c", "Black|Brown|Green|White|Rose|Gray|Silver|Violet"),
        ("c", "Homo sapiens|Rosa canina|Victoria amazonica|Erica carnea|Iris germanica|Viola odorata"),
        ("c", "Mon|Tue|Wed|Thu|Fri|Sat|Sun"),
        ("c", "|".join(f"Hex Nut {n}" for n in range(30))),
        ("c", "|".join(f"2019-{n % 12 + 1:02}-{n + 2:02}" for n in range(20))),
        ("c", "|".join(str(1_700_000_000 + 86_413 * n) for n in range(30))),
        ("c", "|".join(str(48_213_377_001 + 7_919_113 * n) for n in range(30))),
        ("c", NOTES),
        ("c", "black shirt|white shirt|black jeans|white socks"),
        ("c", "A12|B14|C03|E11|B+|A-"),
        ("c", "Costa Rica|Sri Lanka|Burkina Faso|Sierra Leone|Cabo Verde"),
        ("c", "Queso Cabrales|Queso Manchego|Queso Idiazabal|Queso Mahón"),
        ("c", "dQw4w9WgXcQ|aZ3kP9xLm2B|Qm7TzR1vYs8"),
        ("cuisine", "Asian|African|Pacific|Italian"),
        ("product_name", GIVEN),
        ("name", "Chain|Saddle|Front brake"),
        ("released", BIRTHS),
        ("address.city", "Bergen|Tromsø"),
        ("web_address", "https://example.org/a|https://example.org/b"),
        ("email_verified", "true|false"),
        ("phone_count", "1|2"),
        ("race", "100 m|Marathon"),
        ("condition", "new|used"),
        ("income", "31000|1200"),
        ("median_salary", "52000|61000"),
        ("nir", "0.31245|0.41377"),
        ("lon", "10.75|5.32"),
        ("password_changed_at", "2024-01-05|2024-02-06"),
        ("customer_name", "Halvorsen AS|Bianchi e figli|Okafor Ltd"),
        ("customer_segment", "Enterprize|Midmarket|Smallbiz"),
        ("created_by", "system|import|scheduler"),
        ("owner", "Finance|Human Resources|Data Platform"),
        ("shrub", "briar|linden|bryony"),
        ("c", "rose|violet|olive|hazel|ruby|amber|jade|ivy"),
    ],
)
def test_an_ordinary_column_keeps_its_values(recognised, name, cells):
    assert recognised(**{name: cells}).columns[0].minimum is not None


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("work_email", "ask at the desk|has none"),
        ("c", "Ingrid Halvorsen|Chinedu Okafor"),
        ("c", "a@example.org|b@example.org|x1|x2|x3"),
        ("ssn", "219-09-9991|refused|not given|lost"),
        *((name, THAI) for name in ("customer_name", "author", "created_by", "ชื่อลูกค้า")),
        ("col2", THAI),
        ("col2", "செந்தில் குமரன்|மீனா சுந்தரம்|கவிதா முருகன்"),
        ("col2", "Xqzor Vvkel|Wrrb Ploq|Zzyx Qwopp"),
        ("col2", "Asthma|Type 2 diabetes|Gout|Migraine|Lupus"),
        ("col2", "Catholic|Muslim|Hindu|none"),
        ("col2", "Tr0ub4dor&3|c0rrect!Horse|Zq8$kLm2|letmein"),
        ("guest_name", "tevita|kagiso|sione"),
        ("nom_client", "gwenaël|maïwenn|soizic"),
        ("name", GIVEN.lower()),
        ("assignee", "செந்தில் குமரன்|மீனா சுந்தரம்"),
    ],
)
def test_weak_evidence_withholds_values(recognised, name, cells):
    assert recognised(**{name: cells}).columns[0].minimum is None


def test_other_columns_bear_out_a_doubtful_one(judged, recognised):
    assert judged(income="31000|1200", first_name="Ola|Kari") == ["pay", "given-name"]
    assert judged(ilmestyi=BIRTHS) == ["date"]
    assert judged(syntynyt=BIRTHS, first_name="Ola|Kari") == ["birth-date", "given-name"]
    unlisted = {"name": "Xqzor Vvkel|Wrrb Ploq"}
    assert judged(**unlisted, email="a@example.org") == [None, "email"]
    assert recognised(**unlisted, email="a@example.org").columns[0].minimum is None
    assert recognised(**unlisted).columns[0].minimum is not None
    assert recognised(name="Chain|Saddle|Front brake", email="a@example.org").columns[0].minimum is not None


def test_diagnoses_are_withheld_beside_people_under_any_name(recognised):
    reasons = "Asthma|Type 2 diabetes|Gout|Migraine"
    assert recognised(reason=reasons).columns[0].minimum is not None
    assert recognised(reason=reasons, first_name="Ola|Kari").columns[0].minimum is None


def test_values_that_only_look_personal_are_suspected_until_cleared(client, write):
    root = write({"t.csv": "n,col2\n" + "".join(f"{n},{name}\n" for n, name in enumerate(THAI.split("|")))})
    client.crawl(root)
    column = client.show("t.csv").columns[1]
    assert (column.minimum, column.personal.status) == (None, "suspected") and "look like" in column.personal.reason
    client.tag("t.csv", column="col2", personal=False)
    client.crawl(root)
    assert client.show("t.csv").columns[1].minimum in THAI


def test_check_digits_prove_nothing_under_a_contrary_name(judged):
    numbers = "|".join(f"{start}{luhn.calc_check_digit(str(start))}" for start in range(73282932, 73282942))
    assert judged(c=numbers, order_no=numbers) == ["national-id", None]


def test_a_special_category_needs_both_its_name_and_its_values(judged, recognised):
    assert judged(diagnosis="E11.9|J45|type 2 diabetes|B+|高血压") == ["health"]
    assert recognised(diagnosis="9f31c2ab77e0|c04d19be52aa").columns[0].minimum is not None
