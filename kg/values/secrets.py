"""Finds passwords, keys and tokens, by their name or their form, and masks them. Time is linear in the text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from kg.values.words import without_accents, words_of

MASK = "***"

# Names are matched as their lower-case words, with one space between them.
_PASSWORD = without_accents(
    r"\w*pass ?(?:w(?:or)?d|phrase|code|wort|ord)s?|\w*pwd|passw|pswd|psw|pword|\w*kennwort|\w*wachtwoord|"
    r"mot ?de ?passe|mdp|contrasen(?:a|ya|ha)|clave (?:de )?(?:acceso|secreta)|senha|palavra ?passe|parola d ordine|"
    r"losenord|adgangskode|kodeord|salasana|has[lł]o|heslo|geslo|lozinka|jelszo|sifre(?:si)?|parool|slaptazodis|"
    r"kata ?sandi|mat ?khau|парол[ья]|\w*(?:密码|密碼|密钥|パスワード|暗証番号|비밀번호)\w*|סיסמה|كلمة (?:المرور|السر)"
)
_KEY_OF = (
    "api|access|private|priv|secret|account|auth|app|application|client|consumer|master|encryption|decryption|signing|"
    "ssh|licen[sc]e|subscription|storage|service|shared|sas|hmac|aes|jwt|admin"
)
_SECRET_WORD = re.compile(
    r"\b(?:(?:(?:password|pwd) )?reset (?:code|key|hash)|"
    rf"{_PASSWORD}|\w*secret|secrets|credentials?|creds|(?:api|auth|access|refresh|session|sas|id)?token|"
    rf"(?:{_KEY_OF}) ?keys?|(?:db|user|admin|root|login|smtp|mail|ftp|sql|mysql|pg|redis|proxy|key|store) ?(?:pass|pw)|"
    r"pw ?hash|pass ?hash|(?:recovery|seed) phrase|(?:recovery|backup) codes?|security answer|(?:totp|otp|mfa) seed|"
    r"(?:verification|activation|otp|mfa|one time) (?:codes?|keys?)|"
    r"(?:session|auth) cookie|cvv ?2?|cvc ?2|card (?:cvc|security code)|(?:card|atm|login|security) pin)\b"
)
_ABOUT_IT = re.compile(
    r"\b(?:at|on|date|time|timestamp|ts|age|days|ttl|timeout|lifetime|expir\w*|changed?|updated?|modified|created|last|"
    r"set|resets?|count|num|number|len|length|size|limit|usage|used|type|kind|format|id|ids|name|label|file|path|dir|"
    r"url|uri|endpoint|arn|env|var|stdin|prompt|policy|strength|score|status|required|enabled|protected|valid|flag|"
    r"attempts|algo\w*|method|version|provider|scopes?|field|column|col|index|position|pos|symbol|price|amount|address|"
    r"balance|supply|frequency|freq|pattern|santa|ingredient)\b"
)
_NOT_IT = re.compile(
    r"(?:has|is|no|num|n|max|min|total|use|uses|needs|requires?|ask|show|skip|count) |.*\b(?:public|publishable|trade|"
    r"top|page|next|continuation|pad|eos|bos|unk|sep|cls|mask|start|end|stop|word|per|old(?= pwd)) $"
)
_SECRET_OPTION = re.compile(
    r"(?:^| )(?:pass|pw|auth|authorization|cookie|sig|signature)$|\b(?:openai|anthropic|aws|azure|stripe|deploy) key$"
)
_BEARER = re.compile(
    r"(?:^| )(?:(?:j|php|asp)?sess(?:ion)?s?|s?sid|[cx]srf|nonce|cookies?|invit(?:e|ation)|reset|magic|unsubscribe|"
    r"(?:confirmation|verification|activation|authorization|auth|share|login)(?= ?(?:code|key|link))|"
    r"sitzung|sesion|sessao|sessione|token(?= ?[ug]?u?id))s?(?: ?(?:id|uuid|guid|key|code|hash|link|value))?s?$"
)
"""Whoever has a random value under such a name may be let in. A counter under it is harmless."""
_RANDOM_ID = re.compile(
    r"""\\?["'{]?((?=[\w%+/.:-]{0,60}?(?:[a-zA-Z]\d++[a-zA-Z]|[a-z][A-Z]++[a-z][A-Z]|\d{4}-\w{4}-\w{4}-))"""
    r"[\w%+/.:-]{16,}+=*+)",
    re.ASCII,
)
_SMALL_NUMBER = re.compile(r"-?\d{0,3}\.\d+|-?\d{1,3}")
_AMOUNT = re.compile(r"[$€£]?\d{1,4}(?:[.,]\d{1,3})?%?")
_LIKE_PASSWORD = re.compile(r"(?=\S*[^\W\d_])(?=\S*[\d!#$%&*?@^])\S{6,200}")
_FORM = re.compile(
    r"""-----BEGIN[ A-Z0-9]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----
        (?:(?!-----END)[\w\s+/=\\:,.-])*+(?:-----END[ A-Z0-9]*+-+)?
    |(?<![\w-])(?:
        eyJ[\w-]{8,}+\.[\w-]{3,}+\.[\w.-]*+
        |(?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35} | ya29\.[\w.-]{20,} | GOCSPX-[\w-]{20,}
        |(?:gh[pousr]|hf|npm|gsk|shp(?:at|ss|ca)|do[opr]_v1|[sr]k_(?:live|test))_[A-Za-z0-9]{16,}
        |github_pat_\w{20,} | whsec_[\w+/=]{20,} | kg_(?=[a-z0-9_-]{0,42}[A-Z])[\w-]{43}(?![\w-])
        |sk-(?=[\w-]{0,60}(?:[A-Z]|[a-z0-9]{20}))[\w-]{20,}
        |(?:glpat|xox[abeprs]|xapp)-(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,} | pypi-AgE[\w-]{20,}
        |SG\.[\w-]{16,}+\.[\w-]{16,} | hvs\.[\w-]{20,} | dapi[0-9a-f]{32} | AGE-SECRET-KEY-1\w{20,}
        |(?:bot)?\d{8,10}:AA[\w-]{30,}
        |\$(?:2[abxy]?|1|5|6|y|apr1|argon2(?:id|i|d)|scrypt|pbkdf2[\w-]{0,10})\$[\w./+=,$]{20,}
        |(?:pbkdf2[_:]sha\d+|scrypt:\d+|SCRAM-SHA-256)[$:][\w./+=$:]{20,} | \{S?SHA\d{0,3}\}[\w+/=]{20,}
    )
    |(?<![\w-])[Bb]earer\ ++((?=[\w.~+/=-]{0,40}\d)[\w.~+/=-]{12,})
    |(?:hooks\.slack\.com/\w++|discord(?:app)?\.com/api/webhooks|\.office\.com/webhook\w*+|hooks\.zapier\.com/hooks
        |maker\.ifttt\.com/trigger|hc-ping\.com)/([\w/@.-]{8,})
    |://[^\s/:"'<>]*+:(?!\d++[/?\#,])((?:[^\s/@"'<>]*+@(?=[^\s/@"'<>?,;]*+@))*+[^\s@"'<>]{1,200}+)@
    |://([A-Za-z0-9_]{32,}+)@
    |[?&]key=((?=[A-Za-z]{0,40}\d)[A-Za-z0-9]{24,}+)(?![\w./%-])
    |jdbc:oracle:\w++:\w++/([^\s@]{1,200}+)@
    """,
    re.VERBOSE | re.ASCII,
)
_HEADER = re.compile(
    r"""\b(?:authorization\\?["']?\ ?[:=]\ ?(?:f?\\?["'])?(?:(?:bearer|basic|token|negotiate|apikey)\ )?+
        |cookie:\ ?(?=[^\s=]{1,200}+=))
    ((?:[^\s"'\\]|\ (?=[\w-]++=))++)""",
    re.VERBOSE | re.IGNORECASE,
)
_NAMED = re.compile(
    r"""(?<![\w.-])(?P<name>(?i:mot\ de\ passe|(?:api|access|secret|private)\ key)|[\w.-]++)(?:
        (?:\\?["']|\*\*|`)?\]?[ \t]*+(?::\ ?str\ ?(?==))?
        (?P<sign>=>|:=|==?|:(?![:/])|\uff1a)(?:\*\*(?=\ ))?[ \t]*+
        |(?P<pair>["'],\ ?)(?=["'])
        |(?P<element>>)(?=[^<>]++</)
        |(?i:(?:\s++with\s++\w++)?\s++by(?:\s++password)?)(?P<by>\s++)
        |[ \t]++(?=[EN]?'|")
    )""",
    re.VERBOSE,
)
_VALUE = re.compile(
    r"""(?i:(?:crypt|md5|sha\d*|password|SecretStr)\()?[bfruEN]?
    (?:\\"((?:[^\\"]|\\[^"])*+)|"{3}([^"]*+)|"((?:\\.|[^"\\\n])*+)|''([^\s',;)]++)''|'((?:''|\\.|[^'\\\n])*+))
    |(?P<bare>\{[^\s{}"']*+\}|(?:[^\s"'&;,]|[&;,](?![\w.-]++=|[\s"'&;]|$))++)""",
    re.VERBOSE,
)
_ENDS_STRING = re.compile(r"""["'](?:\s|\|\||[,);]++(?:\s|$)|\+[a-z_.]++[+)\s]|\.format|$)""")
"""A quote that closes the string which the name is in, as in `"pwd=" + given`."""
_REFERENCE = re.compile(r"\*+|\$[A-Z_]+|\$\{\w+\}|\{\{[^{}]*\}\}|\{[a-z_.()]+\}|%s|%\(\w+\)s|\?|\(hidden\)")
_EXPRESSION = re.compile(
    r"""(?i:null|none|true|false|yes|no|str|[a-z_.]+\.(?:password|token|secret))$|[a-z_.]+[(\[](?:$|[a-z_.]+$)|"""
    r"\$\(|[{\[(]+f?$|[^\w]$|[a-z]*+(?:[._]|\(\)\.)[\w.]++[(\[]"
)
_PROSE = frozenset({"token", "secret", "secrets", "credential", "credentials", "pass", "auth", "signature", "cookie"})
_HINT = re.compile(r"""[=:'">$@\uff1a_{-]|eyJ|A[KS]IA|AIza|ya29|SG\.|hvs\.|dapi|earer |\.com/|(?i:identified)""")

_PASSWORD_OPTIONS = {
    **dict.fromkeys(("sshpass", "login", "beeline", "mongo", "mongosh", "mongodump", "mongorestore"), "-p"),
    **dict.fromkeys(("mongoimport", "mongoexport", "cqlsh", "cypher-shell"), "-p"),
    **dict.fromkeys(("sqlcmd", "bcp", "zip", "unzip", "mosquitto_pub", "mosquitto_sub"), "-P"),
    **dict.fromkeys(("ldapsearch", "ldapadd", "ldapmodify"), "-w"),
    "redis-cli": "-a",
}
"""The short option that each of these programs takes a password after."""
_ATTACHING = ("mysql", "mariadb", "7z", "unrar")
ORACLE_PROGRAMS = ("sqlplus", "sqlldr", "expdp", "impdp")
_NOT_A_PASSWORD = re.compile(
    r"[\d:.,/-]+(?:tcp|udp)?|[a-z]{1,3}|r(?:int\w*|une|ofile|efix|roject\w*)|ath|erm|thread|edantic\S*|ipe|assword|"
    r"(?:ix_fmt|reset|arallel|lugin|no:\w+|ort|attern|lot|roperties|olicy|artitions?|ackage|retty|rogress)(?:=.*)?"
)
PROGRAMS = "|".join((*_PASSWORD_OPTIONS, *ORACLE_PROGRAMS, *(rf"{each}\w*+" for each in _ATTACHING)))
_COMMAND_PART = re.compile(
    rf"""(?<![\w.-])(?P<program>{PROGRAMS})(?![\w.-])|(?P<end>(?<!\\)\n|[|;]\s|&&)
    |(?<![^\s"'])(?P<option>--[\w.-]++|-(?i:pass(?:word)?|pwd?|token)(?![\w.])|-[A-Za-z])(?P<gap>[ \t]++|["'],\ ?|=)?
    |(?<=\s)(?P<user>\w++/)(?=[^\s@]{{1,200}}+@)""",
    re.VERBOSE,
)


class Span(NamedTuple):
    start: int
    end: int
    is_bare: bool = False
    """Whether it has no quotes, and so may be a name or an expression."""
    is_certain: bool = False
    """Whether it is a secret even outside the strings of SQL."""


def is_secret_name(name: str) -> bool:
    """Tell whether a column, key or parameter holds a secret: `apiKey` does, and `password_changed_at` does not."""
    return _is_secret(_spelt(name))


def is_secret_setting(name: str, value: str = "") -> bool:
    """Tell whether an option or variable holds a secret. Here `pass` and `sig` count too, but not in `sig=0.05`."""
    words = _spelt(name)
    is_bearer = _may_be_bearer(words) and _is_random(value)
    return is_bearer or _is_secret(words) or (_may_be_secret(words) and not _SMALL_NUMBER.fullmatch(value))


def is_secret_column(name: str, values: Sequence[str]) -> bool:
    """Tell whether values make a secret of an unclear name: passwords under `pass`, or UUIDs under `session_id`."""
    words = _spelt(name)
    if _may_be_bearer(words) and any(map(_is_random, values)):
        return True
    if not _may_be_secret(words):
        return False
    alike = sum(1 for value in values if _LIKE_PASSWORD.fullmatch(value) and not _is_term(value))
    return alike > len(values) / 2


def _is_random(value: str) -> bool:
    return _RANDOM_ID.match(value) is not None


def _is_term(value: str) -> bool:
    return re.fullmatch(r"(?i)oauth[\d.]+|[a-z]+[_-]\d{1,4}", value) is not None


def may_number_things(name: str) -> bool:
    """Tell whether small numbers under a secret's name are ids or counts, as under `AccountKey` or `input_token`."""
    return _spelt(name).endswith(("key", "keys", "token"))


def has_secret(text: str) -> bool:
    return next(secret_spans(text), None) is not None


def mask_secrets(text: str) -> str:
    """Replace each secret in a text with `***`. A text that is masked already stays as it is."""
    return with_masks(text, secret_spans(text)) if _HINT.search(text) else text


def mask_known(text: str, secrets: Iterable[str]) -> str:
    """Mask these secrets wherever they stand in a text."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, MASK)
    return text


@lru_cache(maxsize=1 << 12)
def _spelt_short(name: str) -> str:
    return " ".join(words_of(name))


def _spelt(name: str) -> str:
    return _spelt_short(name[-100:])


@lru_cache(maxsize=1 << 12)
def _is_secret(words: str) -> bool:
    return any(
        not _ABOUT_IT.search(words, found.end()) and not _NOT_IT.match(words[: found.start()])
        for found in _SECRET_WORD.finditer(words)
    )


@lru_cache(maxsize=1 << 12)
def _may_be_secret(words: str) -> bool:
    return _SECRET_OPTION.search(words) is not None and not _NOT_IT.match(words)


@lru_cache(maxsize=1 << 12)
def _may_be_bearer(words: str) -> bool:
    return _BEARER.search(words) is not None


def with_masks(text: str, spans: Iterable[Span]) -> str:
    parts, done = [], 0
    for start, end, *_ in sorted(spans):
        if start >= done:
            parts += [text[done:start], MASK]
        done = max(done, end)
    return "".join(parts) + text[done:]


def secret_spans(text: str) -> Iterator[Span]:
    """Yield where the secrets of a text lie, in no order. They may overlap."""
    if len(text) < 5 or not _HINT.search(text):
        return
    for pattern in (_FORM, _HEADER):
        for found in pattern.finditer(text):
            if not _REFERENCE.fullmatch(found[found.lastindex or 0]):
                yield Span(*found.span(found.lastindex or 0), is_certain=pattern is _FORM)
    yield from _named_values(text)
    if "-" in text or "@" in text:
        yield from _option_values(text)


def _named_values(text: str) -> Iterator[Span]:
    """Find what follows a secret's name, as in `pwd=x`, `"token": "x"`, `<password>x<` and `PASSWORD 'x'`."""
    at = 0
    while found := _NAMED.search(text, at):
        name, at = found["name"].lower(), found.end()
        if found["by"]:
            is_secret = name == "identified" and (text[at : at + 1] in "'\"" or found[0].isupper() or _is_ddl(text, at))
        elif found["sign"]:
            is_secret = is_secret_setting(found["name"]) and not name.endswith("authorization")
        else:
            is_secret = is_secret_name(found["name"]) and (not found["pair"] or _opens_setting(text, found.start()))
        if not is_secret:
            bearer = _RANDOM_ID.match(text, at) if _may_be_bearer(_spelt(found["name"])) else None
            at = bearer.end() if bearer else found.end("name")
            if bearer:
                yield Span(*bearer.span(1))
        elif found["element"]:
            if not _REFERENCE.fullmatch(text, at, end := text.index("<", at)):
                yield Span(at, end)
        elif not _ENDS_STRING.match(text, at) and (span := _value_at(text, at)):
            value, at = text[span.start : span.end], span.end
            is_prose = name in _PROSE and _reads_as_prose(found, value, span)
            if is_prose or not (found["by"] or is_secret_setting(found["name"], value)):
                continue
            if _is_literal(value, span) and not (found["name"] == "PWD" and value.startswith("/")):
                yield span._replace(is_certain=bool(found["by"]))


def _reads_as_prose(named: re.Match[str], value: str, span: Span) -> bool:
    """Tell a sentence, such as `tests pass: 1532` or `the secret "sauce"`, from a setting."""
    follows_word = re.fullmatch(r"[^\W\d] ", named.string[max(named.start() - 2, 0) : named.start()]) is not None
    if named["sign"] == ":":
        return span.is_bare and (value.isalpha() or (follows_word and _AMOUNT.fullmatch(value) is not None))
    is_cited = named.string[span.start - 1] == '"' and named[0].rstrip() == named["name"]
    return follows_word and is_cited and re.fullmatch(r"[a-z]{1,12}|\W+", value) is not None


def _is_ddl(text: str, at: int) -> bool:
    return re.search(r"(?i)\b(?:user|role|grant|connect to)\s", text[max(at - 100, 0) : at]) is not None


def _opens_setting(text: str, at: int) -> bool:
    """Tell `.option("password", "x")` from a list of names such as `("password", "email")`."""
    calls = ("option(", "set(", "get(", "config(", "Property(", "put(", "env(", "setdefault(")
    return text[max(at - 20, 0) : max(at - 1, 0)].endswith(calls)


def _option_values(text: str) -> Iterator[Span]:
    """Find the passwords of the commands in a script or a message."""
    at, program = 0, ""
    while found := _COMMAND_PART.search(text, at):
        at = found.end()
        if found["program"] or found["end"]:
            program = found["program"] or ""
        elif found["user"]:
            if program in ORACLE_PROGRAMS and not _REFERENCE.fullmatch(text, at, end := text.index("@", at)):
                yield Span(at, end)
        elif not text.startswith("--", at) and (span := _value_at(text, at, at + 1000)):
            value, attached = text[span.start : span.end], not found["gap"]
            start = secret_in_option(program, found["option"], value, attached=attached)
            # In `total -price`, the dash is a minus.
            is_subtracted = attached and not program and re.fullmatch(r"[a-z_.*/+]+(?:[(\[].*)?", value)
            if start is not None and not is_subtracted and (found["gap"] or len(found["option"]) == 2):
                at, program = span.end, "" if program == "sshpass" else program
                if _is_literal(text[span.start + start : span.end], span):
                    yield Span(span.start + start, span.end)


def secret_in_option(program: str, option: str, value: str, *, attached: bool) -> int | None:
    """Return where the secret starts in an option's value, if it has one."""
    if option in ("-u", "-U", "--user", "--proxy-user"):
        login = re.match(r"[\w.@\\-]*+[:%](?!//)", value)
        return login.end() if login and not re.fullmatch(r"[\d:]+|.*[:%]", value) else None
    if option == _PASSWORD_OPTIONS.get(program):
        return 0
    if attached:
        return (
            0 if option == "-p" and (program.startswith(_ATTACHING) or not _NOT_A_PASSWORD.fullmatch(value)) else None
        )
    return 0 if is_secret_setting(option, value) else None


def _value_at(text: str, at: int, limit: int | None = None) -> Span | None:
    found = _VALUE.match(text, at, limit or len(text))
    if found is None:
        return None
    start, end = found.span(found.lastindex or 0)
    if found["bare"] and not found["bare"].startswith(("{", "${", "%(")):
        end = start + len(found["bare"].rstrip(")]}\\"))
    return Span(start, end, is_bare=bool(found["bare"]))


def _is_literal(value: str, span: Span) -> bool:
    """Tell a secret from what only stands for one, such as `$PASSWORD`, `getpass()` or a mask."""
    return bool(value) and not _REFERENCE.fullmatch(value) and not (span.is_bare and _EXPRESSION.match(value))
