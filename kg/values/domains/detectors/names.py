"""Tells given, family and full names from firms, places and ordinary words."""

import re
from collections import Counter
from functools import lru_cache
from typing import Literal, NamedTuple

from kg.model.domains import Counts
from kg.values.domains.detectors.lexicon import GIVEN, NAME, PLACE, WORD, folded, kinds_of, word_set

Part = Literal["given", "family", "full"]

# Many names are also places or words, and many firms bear one. From these shares on, the column is of those.
_FIRMS, _PLACES, _WORDS = 0.12, 0.6, 0.7
_ONLY_NAMES = 0.15
"""This share must be known as names and as nothing else."""


_TITLES = word_set(
    """mr mrs ms miss mx dr prof sir dame rev hon jr sr ii iii iv md phd dds dvm esq mba ba bsc beng msc herr frau ing
    dipl dipl-ing univprof mag mme mlle sra srta dra don doña sig sigra dott dottssa pan pani mgr bc judr mudr rndr ifj
    id özv bay bayan doç av ir drs hj drg tgk ông bà anh chị cô bác quý г-н г-жа тов пан пані д-р السيد السيدة الدكتور
    الدكتورة الأستاذ الأستاذة المهندس المهندسة الآنسة آقای خانم سرکار جناب دکتر श्री श्रीमती นาย นาง นางสาว"""
)
_PARTICLES = word_set(
    "van von der den de del della di da das do dos du la le los ter ten te af al el bin binti ben y بن آل"
)
_ENOUGH_IN_SMALL_LETTERS = 8
OPENERS = word_set("the an any many my in on so do")
"""Some people bear these names, but far more sentences open with them."""
_HEADING_ENDS = ("名", "者", "员", "員", "人", "명", "자", "인", "일")
"""How words such as "name", "person" and "day" end in Chinese, Japanese and Korean."""
_OF_FIRMS = word_set(
    """inc ltd llc llp plc corp corporation co company limited group holding holdings partners associates sons and &
    gmbh mbh ag kg kgaa gbr ohg ev ug und stiftung sa sas sarl eurl et fils cie spa srl snc figli sl slu sll slne cia
    hermanos hnos asociados grupo ltda lda s/a ei eireli filhos bv nv vof groep ab hb kb as a/s asa aps oy oyj ry ky tmi
    sp spj spk sc grupa fpuh ppuh sro vos kft zrt bt nyrt kkt doo dd jdoo aş şti pt cv tbk ud pd perum pty pvt bhd tnhh
    jsc mmc ооо оао зао ао пао нпо рао ип тов пп ат прат оод еоод ад еад αε επε οε ικε και شركة مجموعة شرکت گروه
    صنایع בעמ บริษัท จำกัด บจก หจก บมจ university institute school hospital bank hotel restaurant club fc"""
)
_FIRM_SIGNS = re.compile("公司|会社|會社|集团|集團|銀行|银行|회사|[(（][주유株有][)）]|㈜|ห้างหุ้นส่วน")
_OF_PLACES = word_set(
    """north south east west new old lake port fort mount mt cape northern southern eastern western central republic
    республика san santa santo são saint st sankt bad los las puerto nueva vieja villa vila borgo castel monte kota
    ciudad thành quận huyện thị г с п д к ст клх село місто селище"""
)
_AFTER_PLACES = word_set(
    """lake pond dam river creek bay island islands peak mountain park valley county city town ville airport station
    street road"""
)
_PLACE_ENDING = re.compile(r".{2,}[市县縣省区區町村郡県州시군구]|.+-(?:sur|sous|les|la|le|en|upon|on)-.+")
_IN_STATE = re.compile(r"[a-z], [A-Z]{2}$")
_FAMILY_ENDING = re.compile(
    r"(?:[csz]k[iy]|[cs]ka|wicz|czy?[ku]k?|[ie]ak|ova|[oe]v|eva|enko|chuk|sson|nen|escu|eanu|[acdiklnrsz]ic|[oe]vic|poulo[su]|akis"
    r"|o[gğ]lu|dze|shvili|auskas|aitis|evicius|[eiu]nas|iene|[оеё]ва?|[сц]ь?к(?:ии|ая|а|и)|енко|[чю]ук|[ое]вич|[ое]вна"
    r"|πουλο[συ]|[ιαη][δκτ]ησ|[ια]δου|ακη|[εα]λλ?ησ|ουδησ|ατοσ|ογλου|յան|ძე|შვილი)$"
)
FAMILY_SIGNS = "".join(
    """王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖贾夏韦付方白邹孟熊秦邱江尹
    薛闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔向汤張劉陳楊黃趙吳孫馬羅鄭謝許韓馮鄧蕭蔣葉蘇呂盧鍾譚陸賈鄒賴洪莊游詹施顏柯翁
    김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하곽성차주우구민진나지엄채원천방공현함변염여추도소석선설마길""".split()  # noqa: SIM905
)
_EAST_ASIAN = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")
_SEPARATORS = re.compile(r"[\s,\u30fb]+")
_CODE = re.compile(r"[A-Z]{3}|(?!Ma?c|D[aei]|L[ae])[A-Z][a-z]+[A-Z][a-zA-Z]+")
_THAI_TITLE = re.compile(r"(?:นาย|นาง|น\.ส\.|ด\.[ชญ]\.)\S+ \S")
# A name that the lexicon lacks in Cyrillic, Greek or Persian letters may be there in Latin or Arabic ones.
_RESPELT = str.maketrans(
    dict(zip("абвгдезиіклмнопрстуфыэαβγδεζηικλμνοπρστυωیک", "abvgdeziiklmnoprstufyeavgdeziiklmnoprstyoيك", strict=True))
    | {
        "ж": "zh",
        "х": "kh",
        "ц": "ts",
        "ч": "ch",
        "ш": "sh",
        "ю": "yu",
        "я": "ya",
        "ь": "",
        "θ": "th",
        "ξ": "x",
        "φ": "f",
        "χ": "ch",
    }
)
_NAME_WORD = re.compile(r"(?:[^\W\d_]|[\u0900-\u0eff.'’-]){1,30}")
_UNMARKED = str.maketrans("", "", '."()')


class _Reading(NamedTuple):
    """What one value looks like."""

    part: Part | None = None
    """The kind of name that the lexicon knows it as."""
    is_firm: bool = False
    is_place: bool = False
    is_word: bool = False


def given_names(values: list[str]) -> Counts:
    return _counts(tuple(values)).get("given", Counts())


def family_names(values: list[str]) -> Counts:
    return _counts(tuple(values)).get("family", Counts())


def full_names(values: list[str]) -> Counts:
    return _counts(tuple(values)).get("full", Counts())


def is_known_person(value: str) -> bool:
    """Tell whether one value is a full name on its own evidence, unlike `Nome Completo` or `Christian Name`."""
    kinds = [kinds_of(folded(word)) for word in value.split()]
    is_full = len(kinds) > 1 and folded(value.split()[0]) not in OPENERS and _read(value.strip()).part == "full"
    return is_full and bool(kinds[0] & GIVEN and kinds[-1] & NAME) and kinds[-1] & (GIVEN | WORD) != WORD


def may_be_a_name(value: str) -> bool:
    """Tell whether a cell is spelt as a name is, and has no ordinary word in it."""
    words = folded(value).replace(",", " ").split()
    if not (0 < len(words) <= 4 and all(map(_NAME_WORD.fullmatch, words))) or value.endswith(_HEADING_ENDS):
        return False
    return not any(kinds_of(word) & (NAME | WORD) == WORD for word in words)


def is_listed_name(value: str) -> bool:
    """Tell whether the lists have a name: a full one, in any case and order, or a given one that is no word."""
    words = value.title().replace(",", " ").split()
    if len(words) > 1:
        return is_known_person(" ".join(words)) or is_known_person(" ".join(reversed(words)))
    if _EAST_ASIAN.fullmatch(value):
        return len(value) == 3 and value[0] in FAMILY_SIGNS
    return len(value) > 3 and kinds_of(folded(value)) & (GIVEN | WORD) == GIVEN


def is_any_name(value: str) -> bool:
    return _read(value.title()).part is not None


def are_names_like(value: str, others: list[str]) -> bool:
    """Tell whether most of some values are names, and written as this one is."""
    form = (" " in value, value.islower(), value.isupper())
    alike = tuple(each.title() for each in others if (" " in each, each.islower(), each.isupper()) == form)
    known = max((each.distinctive for each in _counts(alike).values()), default=0) if alike else 0
    return 2 * max(known, sum(map(has_form_of_name, alike))) > len(others)


def has_form_of_name(value: str) -> bool:
    """Tell whether a value could be a full name, listed or not: a few words that are no firm, place or English."""
    words = [word for word in value.replace(",", " ").split() if word not in _PARTICLES]
    if not (1 < len(words) <= 4 and all(_NAME_WORD.fullmatch(word) and not word[0].islower() for word in words)):
        return False
    reading = _read(value)
    is_english = any(kinds_of(folded(word)) & (NAME | WORD) == WORD for word in words)
    return not (is_english or reading.is_firm or reading.is_place or reading.is_word)


@lru_cache(256)
def _counts(values: tuple[str, ...]) -> dict[Part, Counts]:
    """Count the known names for the one kind that the column is most like."""
    readings = list(map(_read, values))
    if len(values) < _ENOUGH_IN_SMALL_LETTERS:  # A few may be words that no list has, as names of plants are.
        readings = [
            each._replace(is_word=True) if v.islower() and v.isalpha() else each
            for v, each in zip(values, readings, strict=True)
        ]
    parts, firms, places, words = zip(*readings, strict=True)
    size, known = len(values), Counter(filter(None, parts))
    if sum(firms) >= _FIRMS * size and sum(firms) > known["full"] / 4:
        return {}
    counts: dict[Part, Counts] = dict.fromkeys(("given", "family", "full"), Counts(size))
    single = known["given"] + known["family"]
    only_names = sum(1 for each in readings if each.part and not (each.is_place or each.is_word))
    if sum(places) >= _PLACES * size or sum(words) >= _WORDS * size or only_names < _ONLY_NAMES * size:
        return counts | {"full": Counts(sum(1 for each in readings if each.part == "full" or not any(each)))}
    if known["full"] > single:
        return ({} if 2 * known["full"] >= size else counts) | {"full": Counts(size, known["full"])}
    # Towns and firms that are named after people have a second word more often than people's own names do.
    firsts = (value.partition(" ")[0] for value in values if " " in value)
    if sum(1 for first in firsts if first[0].isupper() and first.lower() not in _PARTICLES) > single / 2:
        return counts
    return counts | {"given" if known["given"] >= 0.75 * single else "family": Counts(size, single)}


@lru_cache(1 << 14)
def _read(value: str) -> _Reading:
    whole = folded(value)
    kinds = kinds_of(whole)
    written = [word for word in _SEPARATORS.split(value.translate(_UNMARKED)) if word]
    words = list(map(folded, written))
    if (len(words) > 1 and not _OF_FIRMS.isdisjoint(words)) or (not value.isascii() and _FIRM_SIGNS.search(value)):
        return _Reading(is_firm=True)
    is_place = len(words) > 1 and (kinds & PLACE or words[0] in _OF_PLACES or words[-1] in _AFTER_PLACES)
    if is_place or _PLACE_ENDING.fullmatch(whole) or _IN_STATE.search(value):
        return _Reading(is_place=True)
    if _EAST_ASIAN.fullmatch(joined := "".join(written)):
        part = _east_asian(joined, len(written))
        return _Reading(part, is_place=bool(kinds & PLACE) and len(joined) > 1 and not kinds & NAME)
    # Only a particle may be in small letters among capitals: "Homo sapiens" is nobody.
    if not value.islower() and any(
        a.islower() and b not in _PARTICLES and b not in _TITLES for a, b in zip(written, words, strict=True)
    ):
        return _Reading(is_word=all(kinds_of(word) & WORD for word in words))
    if len(words) == 1 and (len(value) < 3 or value.islower() or _CODE.fullmatch(value)):
        is_given = bool(kinds & GIVEN) and len(value) > 2
        is_only_name = is_given and value.islower() and len(value) > 3 and not kinds & (WORD | PLACE)
        return _Reading("given" if is_given else None, is_word=not is_only_name)
    if _THAI_TITLE.match(value):
        return _Reading("full")
    is_titled = len(words) > 1 and words[0] in _TITLES
    if len(words) > 1:
        words = [word for word in words if len(word) > 1 and word not in _TITLES and word not in _PARTICLES]
    each = list(map(_kinds, words))
    part = _part(each, has_particle=any(map(str.islower, written)) and not value.islower())
    if len(each) == 1 < len(written) and written[0].lower() in _PARTICLES and not each[0] & WORD:  # as in "van Daal"
        part = "family"
    is_word = bool(each) and all(kind & WORD for kind in each)
    is_whole = is_titled or (part and "." in value and len(written) > 1)  # as with initials
    return _Reading("full" if is_whole else part, False, bool(kinds & PLACE), is_word)


def _part(kinds: list[int], has_particle: bool) -> Part | None:
    if not 0 < len(kinds) <= 5 or any(kind & (NAME | WORD) == WORD for kind in kinds):
        return None
    if len(kinds) == 1:
        return None if not kinds[0] & NAME else "given" if kinds[0] & GIVEN else "family"
    if has_particle and kinds[0] & (GIVEN | PLACE) != GIVEN:  # as in "Newcastle upon Tyne"
        return None
    return "full" if all(k & NAME for k in kinds) or any(k & NAME and not k & (WORD | PLACE) for k in kinds) else None


def _kinds(word: str) -> int:
    kinds = kinds_of(word)
    if kinds & (NAME | WORD):
        return kinds
    if not word.isascii() and (found := kinds_of(word.removeprefix("ال").translate(_RESPELT))) & NAME:
        return found
    halves = list(map(kinds_of, word.split("-"))) if "-" in word else []
    if halves and all(half & NAME for half in halves):
        return NAME | (halves[0] & halves[-1] & (GIVEN | WORD))
    return NAME if len(word) > 5 and _FAMILY_ENDING.search(word) else kinds


def _east_asian(name: str, words: int) -> Part | None:
    """Read a name whose family part comes first, and need not be set apart."""
    if len(name) == 1 and name in FAMILY_SIGNS:
        return "family"
    if words == 1 and (kinds := kinds_of(folded(name))) & NAME and not (len(name) == 3 and name[0] in FAMILY_SIGNS):
        return "given" if kinds & GIVEN else "family"
    if name[0] in FAMILY_SIGNS and len(name) <= 3:
        return "full"
    if 2 < len(name) <= 6 and kinds_of(name[:2]) & NAME and (words == 2 or kinds_of(name[2:]) & NAME):
        return "full"
    return None
