"""Recognises the numbers that states give to people, by their form and the checks of python-stdnum."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import islice

from kg.model.domains import Counts
from kg.values.checksums import passes

# Each form has the checks that a number of that form may pass. A form without any is telling by itself.
_NATIONAL = {
    r"\d{3}-\d\d-\d{4}": "",  # United States
    r"\d\d[01]\d[0-3]\d-[0-8]\d{6}": "",  # South Korea, whose numbers have had no check digit since 2020
    r"\d\d ?[0-3]\d[01]\d{3} ?[A-Z] ?\d{3}": "",  # Germany's pension insurance
    r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-DT]": "",  # Britain's national insurance
    r"[A-Z][12]\d{8}": "",  # Taiwan
    r"[A-Z]{1,2}\d{6}\([\dA]\)": "",  # Hong Kong
    r"[STFGM]\d{7}[A-Z]": "",  # Singapore
    r"[0-3]\d[01]\d{3}-\d{4}": "",  # Denmark, likewise since 2007
    r"\d{3}-\d{3}-\d{3} \d\d": "",  # Russia's pension insurance
    r"[A-Z]{4}\d{6}[HMX][A-Z]{5}\w\d": "",  # Mexico
    r"756\.?\d{4}\.?\d{4}\.?\d\d": "ch.ssn",
    r"\d{8,9}": "nl.bsn il.idnr",
    r"\d{3}[ -]\d{3}[ -]\d{3}": "ca.sin",
    r"\d{3} \d{3} \d{4}": "gb.nhs",
    r"\d{9,10}": "bg.egn cz.rc ec.ci at.vnr",
    r"\d{6}/\d{3,4}": "cz.rc",
    r"(?:\d\d)?\d{6}[-+]?\d{4}": "se.personnummer is_.kennitala",
    r"\d{6}[-+A-FU-Y]\d{3}\w": "fi.hetu",
    r"\d{6}[ -]?\d{5}": "pl.pesel no.fodselsnummer tr.tckimlik ee.ik hr.oib gr.amka be.nn lv.pvn",
    r"\d\d\.\d\d\.\d\d-\d{3}\.\d\d": "be.nn",
    r"\d{4} ?\d{4} ?\d{4}": "in_.aadhaar jp.in_",
    r"\d{13}": "ro.cnp za.idnr si.emso kr.rrn th.pin",
    r"\d-\d{4}-\d{5}-\d\d-\d": "th.pin",
    r"\d{6}-\d\d-\d{4}": "my.nric",
    r"\d{5}-\d{7}-\d": "pk.cnic",
    r"[12](?: ?[\dAB]){14}": "fr.nir",
    r"\d{16}": "id.nik",
    r"\d{6}(?:19|20)\d{9}[\dX]": "iso7064.mod_11_2",  # China
    r"[\dXYZ]\d{7}-?[A-Z]": "es.nif",
    r"\d{7}[A-W][A-Z]?": "ie.pps",
    r"\d\d?\.?\d{3}\.?\d{3}-[\dKk]": "cl.rut",
}
_TAX = {
    r"\d{3}\.?\d{3}\.?\d{3}-?\d\d": "br.cpf",
    r"\d\d ?\d{3} ?\d{3} ?\d{3}": "de.idnr",
    r"2[0347]-?\d{8}-?\d": "ar.cuit",
    r"\d{12}": "ru.inn",
    r"\d{10}": "ua.rntrc",
    r"[1-3]\d{8}": "pt.nif",
    r"\d{3} \d{3} \d{3}": "au.tfn",
    r"[A-Z]{3}P[A-Z]\d{4}[A-Z]": "",  # India
    r"[A-Z&Ñ]{4}\d\d[01]\d[0-3]\d[A-Z\d]{3}": "",  # Mexico
}
_ANY_NATIONAL, _ANY_TAX = "|".join(_NATIONAL), "|".join(_TAX)
_QUANTITY = re.compile(r"\d+\.\d+|\d{1,5}")
_PROBE = 3


def national_ids(values: list[str]) -> Counts:
    return _counts(values, _NATIONAL)


def tax_ids(values: list[str]) -> Counts:
    return _counts(values, _TAX)


def may_be_national_ids(values: list[str], fits: Callable[[str], object]) -> bool:
    return _opens_with(_ANY_NATIONAL, filter(fits, values))


def may_be_tax_ids(values: list[str], fits: Callable[[str], object]) -> bool:
    return _opens_with(_ANY_TAX, filter(fits, values))


def _opens_with(form: str, values: Iterable[str]) -> bool:
    return any(map(_compiled(form).fullmatch, islice(values, _PROBE)))


def _counts(values: list[str], schemes: Mapping[str, str]) -> Counts:
    return Counts(len(values) - len(list(filter(_QUANTITY.fullmatch, values))), _most_of_one_scheme(values, schemes))


def _most_of_one_scheme(values: list[str], schemes: Mapping[str, str]) -> int:
    """Count by one scheme at a time, since one number in ten passes a check by chance."""
    most = 0
    if not _opens_with("|".join(schemes), values):
        return most
    for form, checks in schemes.items():
        if not _opens_with(form, values):
            continue
        formed = list(filter(_compiled(form).fullmatch, values))
        most = max(most, 0 if checks else len(formed))
        for check in map(passes, checks.split()):
            if sum(map(check, formed[:_PROBE])) >= min(len(formed), _PROBE - 1):
                most = max(most, sum(map(check, formed)))
    return most


@cache
def _compiled(form: str) -> re.Pattern[str]:
    return re.compile(form, re.ASCII)
