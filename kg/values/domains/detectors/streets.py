"""Recognises street addresses by a word for a street, where its language puts it, and a number."""

import re
from collections.abc import Callable

from kg.model.domains import Counts
from kg.values.domains.detectors.lexicon import NAME, WORD, folded, kinds_of, word_set
from kg.values.words import STOP_WORDS

# These are everyday words too, so they count only after a house number and a name. Most are the US Postal Service's.
_AFTER_THE_NAME = word_set(
    """alley arcade ave av avenue bend blvd boulevard branch bridge brook bypass canyon causeway center centre cir
    circle circuit cliff close club common corner course court ct cove creek cres crescent crest crossing crossroad
    curve dale dr drive esplanade estate expressway expy extension fall ferry field flat ford forest fork freeway
    garden gate gateway glen green grove harbor haven height highway hill hollow hwy island isle junction key knoll
    lake landing lane ln lock lodge loop mall manor meadow mew mill mission motorway mount mountain orchard oval
    parade park parkway pass passage path pike pine pkwy pl place plain plaza point port prairie quay ranch rapid rd
    ridge rise river road route row run shoal shore spring spur sq square st station stream street summit ter terrace
    trace track trail tunnel turnpike union valley via viaduct view village ville vista walk way well wharf marg
    nagar chowk ganj"""
)
_ANYWHERE = word_set(
    """street avenue boulevard apt apartment suite rue ruelle chemin impasse allée quai faubourg bd calle avenida
    avda paseo plaza camino carretera callejón pasaje ronda glorieta rambla cañada cuesta urbanización acceso
    pasadizo alameda calzada privada prolongación cerrada andador circuito retorno corredor diagonal transversal
    carrera cra cl carrer rua travessa praça largo estrada rodovia ladeira viela beco quadra loteamento condomínio
    conjunto fazenda sítio chácara residencial setor vila praia núcleo colônia distrito viaduto vereda passarela
    jardim via viale vicolo piazza piazzale corso strada borgo contrada rotonda lungomare località straße strasse str
    gasse platz weg allee ul ulica aleja aleje plac osiedle náměstí námestie ulice třída trg cesta utca út útja tér
    körút köz sor bulevardul aleea intrarea drumul soseaua calea sokak sok sk cadde caddesi cad mahallesi mah bulvarı
    jalan jl gang gg đường phố ngõ hẻm phường gatvė iela tänav ул улица пер переулок пр проспект бул бульвар наб
    набережная ш шоссе алл пл площадь вул вулиця провулок набережна шосе площа узвіз οδός λεωφόρος λεωφ πλατεία רחוב
    שדרות شارع طريق خیابان کوچه بلوار پلاک मार्ग"""
)
_AT_THE_START = word_set("al av c r pl os place route")
_COMPOUND = re.compile(
    r"[^\W\d]{3}(?:stra(?:ss|s)e|str|gasse|platz|weg|allee|ring|damm|ufer|straat|laan|plein|gracht|kade|dreef|singel"
    r"|steeg|hof|pad|baan|gatan|vagen|grand|stigen|torget|gade|vej|vaenget|straede|alle|veien|vegen|gata|gaten|stien"
    r"|bakken|katu|tie|kuja|polku|bulevardi|vegur|ova|ska)\.?,? \d"
)
_UNSPACED = re.compile(
    r"[路街巷弄道]\w{0,4}?\d{1,5} ?[号號]|[市县縣区區]\w{1,12}[路街]\w{0,3}\d|[路街][A-Za-z][座栋]"
    r"|\d丁目|\d番地?\d|[市区町村]\w{1,12}\d-\d"
    r"|\w(?:[로길가]|거리) ?(?:지하)?\d|\w[동읍면리] \d{1,4}-\d|ถนน|ซอย|หมู่ ?\d|ถ\.|ซ\."
)
_POSTAL = re.compile(r"\b(?:p\.? ?o\.? box|postfach|postbus|apartado|[adf]po a[aep]) ?\d|, [a-z]{2} \d{5}(?:-\d{4})?$")
_NUMBER_AND_TOWN = re.compile(r"[^\W\d]\.? \d{1,4}[a-z]?(?:/\d{1,4})?, (?:\d{3} ?\d\d|\d{4}|\d\d-\d{3}),? [^\W\d]{2}")
_HOUSE_FIRST = re.compile(r"(?:^|, )(?:(?:flat|unit|studio|suite \d{1,4}|(?:h\.)?no\.?) )?\d[\w/-]{0,7},? ")
_NUMBERED = re.compile(
    r"(?:(?!(?:19|20)\d\d )(\d{1,5}(?:/\d{1,4})?),? ([^\W\d_a-z][^\d,\n]{2,40})(?:\d{1,4})?"
    r"|([^\W\d_a-z][^\d,\n]{2,40}) (\d{1,3}[a-zA-Z]?(?:[/-]\d{1,4})?))(?:$|[,\n])"
)
_NAME = rf"(?!(?:{'|'.join(sorted(STOP_WORDS))})\b)[^\W\d_][\w'’-]{{2,30}}+"
_HOUSE = r"\d{1,5}[a-z]?\b"
_PLAINLY_A_STREET = "(?:street|st|road|rd|avenue|ave|lane|drive|court|boulevard|blvd|crescent|terrace|marg)"
_BEFORE_THE_NAME = r"(?:rue|calle|avenida|rua|viale|piazza|ulica|ul\.|jalan|jl\.|улица|ул\.|вул\.|شارع|רחוב)"
IN_ANY_CASE = (
    rf"(?i)\b(?:{_HOUSE},? (?:{_NAME} ){{1,3}}{_PLAINLY_A_STREET}\b"
    rf"|{_HOUSE},? {_BEFORE_THE_NAME}(?: \w{{1,3}}\b){{0,2}}(?: {_NAME}){{1,2}}"
    rf"|{_BEFORE_THE_NAME}(?: [^\W\d]{{1,30}}+){{1,4}},? (?:no\. ?|д\. ?)?{_HOUSE}"
    rf"|[\w-]{{3,30}}(?:stra(?:ss|ß)e|str\.|gasse|weg|allee|straat|laan|gatan|vägen|vej|veien|katu) {_HOUSE})"
    r"|[\u4e00-\u9fff]{1,4}(?:[路街巷弄道]\w{0,4}?\d{1,5} ?[号號]|\d{1,2}丁目[\d番地号-]*)"
    r"|\d[\d/]{0,7} (?:ถนน|ซอย|ถ\.|ซ\.) ?\S{1,30}"
)
"""Finds a street and its house number without capitals, so by only those words that seldom mean anything else.

It takes milliseconds to compile, which a crawl that meets no sentence is spared.
"""
_YEAR_LAST = re.compile(r" (?:19|20)\d\d$")
_WORD = re.compile(r"[^\s\d.,/()-]+")
_DIGIT = re.compile(r"\d")
_NO_ADDRESS = re.compile(r"@|://|^[!-~]*[\d:.][!-~]*$")
_UNBROKEN = re.compile("[!-~]*")
_PROBE = 8
_MANY = 15
_MOST_WORDS = 16


def may_be_addresses(values: list[str], _: Callable[[str], object]) -> bool:
    """Test for a digit, and for more than codes: an address has spaces, or else letters beyond ASCII."""
    return not _UNBROKEN.fullmatch(text := "".join(values)) and _DIGIT.search(text) is not None


def street_addresses(values: list[str]) -> Counts:
    """Under a name such as `address`, any text fits but an address of the network or a code."""
    texts = [value for value in values if not _NO_ADDRESS.search(value)]
    if not any(map(_DIGIT.search, texts[:_PROBE])):
        return Counts(len(texts))
    worded = sum(map(is_address, texts)) if any(map(is_address, texts[:_PROBE])) else 0
    return Counts(len(texts), worded if 2 * worded > len(texts) else max(worded, _numbered_names(texts)))


def _numbered_names(texts: list[str]) -> int:
    """Count the names with a house number, for languages that need no word for a street.

    Products are numbered too, but their names repeat, or are ordinary words.
    """
    if len(texts) < _MANY or sum(1 for text in texts[:_PROBE] if _NUMBERED.match(text)) < _PROBE - 2:
        return 0
    found = [(m[1] or m[4], folded(m[2] or m[3])) for text in texts if (m := _NUMBERED.match(text))]
    if not (found := [(number, name) for number, name in found if len(name) > 3]):  # as on a number plate
        return 0
    numbers, names = ({*each} for each in zip(*found, strict=True))
    proper = sum(1 for name in names if not name[0].isascii() or kinds_of(name.split()[0]) & (NAME | WORD) != WORD)
    is_varied = len(numbers) >= len(found) / 2 and proper >= 0.7 * len(found) >= 0.55 * len(texts)
    return len(found) if is_varied else 0


def is_address_in_prose(noun: str) -> bool:
    """Tell an address from a title with a number, such as `Wall Street 2008` or `Monitoring 5`."""
    first, *rest = folded(noun).split()
    if not rest or not is_address(noun):
        return False
    if first[0].isdigit() or first in _ANYWHERE:
        return True
    return not _YEAR_LAST.search(noun) and not (len(rest) == 1 and kinds_of(first) & WORD)


def is_address(value: str) -> bool:
    if not _DIGIT.search(value):
        return False
    text = folded(value).replace("\n", ", ")
    if not 0 < len(words := _WORD.findall(text)) <= _MOST_WORDS:
        return False
    if not _ANYWHERE.isdisjoint(words[:3]) or (words[0] in _AT_THE_START and text[len(words[0]) :][:1] in "./"):
        return not value.endswith(".") or len(words) < 5
    if house := _HOUSE_FIRST.search(text):
        named = _WORD.findall(text, house.end())[:5]
        if any(word in _ANYWHERE or word.removesuffix("s") in _AFTER_THE_NAME for word in named[1:]):
            return True
    return any(form.search(text) for form in (_COMPOUND, _POSTAL, _NUMBER_AND_TOWN)) or bool(_UNSPACED.search(value))
