"""Loads the reference lists and detectors that a Domain can name, each when a value first needs it."""

import gettext
import importlib
import re
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from kg.model.domains import Counts
from kg.values.words import CHUNK, without_accents

Test = Callable[[str], bool]
Screen = Callable[[list[str], Callable[[str], object]], bool]
"""Takes the values, and the test that they must pass before the detector sees them."""

_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt")
_ASIDE = re.compile(r"\(.*|\[.*|,.*")
_FILLERS = {"the", "of", "and"}
_EVERYDAY_COUNTRY_NAMES = """Russia|Turkey|USA|US|UK|UAE|Great Britain|England|Scotland|Wales|Northern Ireland|Kosovo
|Ivory Coast|Cape Verde|Swaziland|Macedonia|Burma|Brunei|East Timor|Vatican City|Macau|DR Congo|Slovak Republic
|Democratic Republic of the Congo|Republic of Korea|Soviet Union|USSR|Yugoslavia|Czechoslovakia|West Germany"""
_WITHDRAWN_CURRENCIES = """ATS BEF BGN BYR CYP DEM EEK ESP FIM FRF GRD HRK IEP ITL LTL LUF LVL MRO MTL NLG PTE ROL RUR
SIT SKK SLL STD TRL VEB VEF ZMK ZWD ZWL ANG CUC"""


def _pycountry() -> Any:
    return importlib.import_module("pycountry")


@lru_cache(4096)
def _plain(name: str) -> str:
    """Strip a place name of case, accents, punctuation and asides: "Korea, Rep." gives korea."""
    words = CHUNK.findall(without_accents(_ASIDE.sub("", name.casefold())).replace("_", " "))
    return " ".join("saint" if word == "st" else word for word in words if word not in _FILLERS)


def _fields(records: Any, *fields: str) -> set[str]:
    return {value for record in records for field, value in record if field in fields}


def _codes(codes: set[str]) -> Test:
    return lambda value: value.upper() in codes


def _names(names: set[str]) -> Test:
    plain = set(map(_plain, names)) - {""}
    return lambda value: _plain(value) in plain


def _country_names() -> Test:
    pycountry = _pycountry()
    names = _fields(pycountry.countries, "name", "official_name", "common_name")
    spoken = [gettext.translation("iso3166-1", pycountry.LOCALES_DIR, [code], fallback=True) for code in _LANGUAGES]
    short = _fields(pycountry.countries, "name", "common_name")
    names |= {language.gettext(name) for language in spoken for name in short}
    return _names(names | _fields(pycountry.historic_countries, "name") | set(_EVERYDAY_COUNTRY_NAMES.split("|")))


def _languages() -> Test:
    listed = [*_records("iso639-3.json", "639-3"), *_records("iso639-5.json", "639-5")]
    codes = {each[field] for field in ("alpha_2", "alpha_3", "bibliographic") for each in listed if field in each}
    return lambda value: value.replace("_", "-").partition("-")[0].lower() in codes


def _us_states() -> list[dict[str, str]]:
    return [state for state in _records("iso3166-2.json", "3166-2") if state["code"].startswith("US-")]


def _records(file: str, standard: str) -> list[dict[str, str]]:
    """Read one of pycountry's long lists. Through its own interface, each record would become an object first."""
    return list(msgspec.json.decode(Path(_pycountry().DATABASE_DIR, file).read_bytes())[standard])


def _airports() -> Test:
    """Test for IATA codes, and for the FAA identifiers that such columns often use where there is no code."""
    airports = importlib.import_module("airportsdata").load().values()
    return _codes({airport[kind] for airport in airports for kind in ("iata", "lid")})


SOURCES: dict[str, Callable[[], Test]] = {
    "country-names": _country_names,
    "country-codes-alpha2": lambda: _codes(_fields(_pycountry().countries, "alpha_2") | {"UK", "XK", "EL"}),
    "country-codes-alpha3": lambda: _codes(_fields(_pycountry().countries, "alpha_3") | {"XKX"}),
    "currency-codes": lambda: _codes(_fields(_pycountry().currencies, "alpha_3") | set(_WITHDRAWN_CURRENCIES.split())),
    "language-codes": _languages,
    "us-state-names": lambda: _names({state["name"] for state in _us_states()}),
    "us-state-codes": lambda: _codes({state["code"].removeprefix("US-") for state in _us_states()}),
    "airport-codes": _airports,
}


@cache
def listed_in(source: str) -> Test:
    return SOURCES[source]()


class Detector(NamedTuple):
    function: str
    """Its place in the package `detectors`."""
    also_reads: Literal["numbers", "dates"] | None = None
    """What it is tried on besides text."""
    screen: str | None = None
    """A quick function of the same module, which is false where no value would count as distinctive."""


DETECTORS = {
    "given-name": Detector("names.given_names"),
    "family-name": Detector("names.family_names"),
    "full-name": Detector("names.full_names"),
    "street-address": Detector("streets.street_addresses", screen="may_be_addresses"),
    "birth-date": Detector("births.birth_dates", "dates"),
    "national-id": Detector("identifiers.national_ids", "numbers", "may_be_national_ids"),
    "tax-id": Detector("identifiers.tax_ids", "numbers", "may_be_tax_ids"),
    "phone": Detector("contacts.phone_numbers", "numbers"),
    "contact-text": Detector("contacts.contact_texts", screen="may_hold_contacts"),
    "secret": Detector("credentials.secrets", "numbers", "may_be_secrets"),
}


@cache
def detected_by(detector: str) -> Callable[[list[str]], Counts]:
    module, _, function = DETECTORS[detector].function.partition(".")
    detect: Callable[[list[str]], Counts] = getattr(
        importlib.import_module(f"kg.values.domains.detectors.{module}"), function
    )
    return detect


def screen_of(detector: str) -> Screen | None:
    module, screen = DETECTORS[detector].function.partition(".")[0], DETECTORS[detector].screen
    return getattr(importlib.import_module(f"kg.values.domains.detectors.{module}"), screen) if screen else None
