"""Name the signs and codes of currencies, and tell whether several of them mean one."""

from collections.abc import Set

# The letters are those of ISO 4217.
_CODES = """AED AFN ANG AOA ARS AUD AWG AZN BBD BDT BGN BHD BIF BMD BND BRL BSD BTN BWP BYN BZD CAD CDF CHF CLP CNY
COP CRC CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD
IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MDL MGA MKD MMK MNT MRU MUR MVR MWK MXN
MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PGK PKR PLN PYG QAR RON RSD RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SRD SSP STN
SYP SZL THB TJS TMT TND TRY TTD TWD TZS UAH UGX USD UYU UZS VES VND VUV WST XAF XCD XOF XPF YER ZAR ZMW ZWG"""
_WORDS = "ALL AMD BAM BOB CUP GEL MAD MOP PEN PHP SOS TOP Ft Rs Rs. Fr. R RM Rp"
_SIGNS = {
    "$": "USD",
    "US$": "USD",
    "R$": "BRL",
    "A$": "AUD",
    "AU$": "AUD",
    "C$": "CAD",
    "CA$": "CAD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "S$": "SGD",
    "MX$": "MXN",
    "NT$": "TWD",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY",
    "￥": "JPY",
    "円": "JPY",
    "元": "CNY",
    "₹": "INR",
    "₩": "KRW",
    "₽": "RUB",
    "₺": "TRY",
    "₪": "ILS",
    "₫": "VND",
    "₴": "UAH",
    "₦": "NGN",
    "₱": "PHP",
    "฿": "THB",
    "zł": "PLN",
    "Kč": "CZK",
    "kr": "kr",
    "kr.": "kr",
    "Rs.": "Rs",
}
CODES = frozenset(_CODES.split())
SYMBOLS = frozenset((*CODES, *_WORDS.split(), *_SIGNS))
WORDS = frozenset(_WORDS.split())
"""Those that also start names, as in `TOP 10` and `PHP 8.1`."""


def common_symbol(symbols: Set[str]) -> str | None:
    """Return one name for signs and codes that mean the same, as `€` and `EUR` do. `None` if they differ."""
    if len(symbols) == 1:
        return min(symbols)
    meanings = {_SIGNS.get(symbol, symbol) for symbol in symbols}
    return min(meanings) if len(meanings) == 1 else None
