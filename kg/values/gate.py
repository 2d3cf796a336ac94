"""Takes out of a reading what the catalog must not keep. It is the one gate that every value from a file passes.

It withholds personal columns, masks single addresses and secrets in all other text, and only then shortens values, so
that no part of one is left behind. A field that is added to a `Reading` must be handled here; a test sees to that.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache, partial
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

from kg.model.domains import Domain, PersonalOverride
from kg.model.preview import LONGEST_CELL, LONGEST_UNSCREENED, shortened
from kg.model.reading import LONGEST_TEXT, Column, GraphSummary, Reading, ReadOptions, Remark, Shape, Table
from kg.values import languages, long_texts, passages
from kg.values.contact import mask_personal, may_be_personal
from kg.values.domains.recognition import Recogniser
from kg.values.free_text import mask_searched, mask_shown
from kg.values.people import mask_people
from kg.values.secrets import MASK, is_secret_column, is_secret_name, mask_secrets, may_number_things
from kg.values.words import words_of

Mask = Callable[[str], str]

_LONGEST_VALUE = 120
_LONGEST_NAME = 200
_LONGEST_CAUSE = 400
_LONGEST_ATTRIBUTE = 500
_SHORTEST_CARD = 15
_LETTER = re.compile("[a-z]")
_CODE = re.compile(r"\d[\d.-]*")
_KEY_WORDS = frozenset(("key", "name", "setting", "property", "parameter", "param", "option", "variable"))
_VALUE_WORDS = frozenset(("value", "values", "val", "v", "wert", "valeur", "valor", "valore", "waarde"))
_QUOTED = re.compile(r"""(?<!\w)b?(['"])(.*?)(?:\1(?!\w)|$)""")
_HARMLESS = re.compile(r"[a-z][a-z_.-]*\d{0,2}|.?|(?:\w+:/)?/.*")


def mask(text: str) -> str:
    """Replace the secrets, contact details and account numbers in a text."""
    return mask_personal(mask_secrets(text))


def mask_quoted(message: str) -> str:
    """Replace what a library quotes in an error, which may be a cell. Paths and plain identifiers stay."""
    return _QUOTED.sub(lambda found: found[0] if _HARMLESS.fullmatch(found[2]) else found[1] + MASK + found[1], message)


class Gate:
    def __init__(self, domains: Collection[Domain]) -> None:
        self._recogniser = Recogniser(domains)

    def screen(self, reading: Reading, options: ReadOptions, overrides: Sequence[PersonalOverride] = ()) -> None:
        """Screen a file's reading in place, with those of an archive's members."""
        hide = _mask_for(options)
        for members, each in reading.with_members():
            names = _masked_names([table.name for table in each.tables if table.name], hide)
            for table in each.tables:
                table.name = table.name and names[table.name]
                table.qualified_name = table.qualified_name and hide(table.qualified_name)
                self.screen_table(table, options, [override for override in overrides if override.members == members])
            each.facets = self.screen_facets(each.facets, options)
            if each.graph:
                _drop_revealing_terms(each.graph, hide)
            each.remarks = _masked_remarks(each.remarks, hide)
            each.error, each.crs = each.error and hide(each.error)[:_LONGEST_CAUSE], each.crs and hide(each.crs)
            each.language = each.language if languages.TAG.fullmatch(each.language or "") else None
            said = each.passages if options.values else []
            each.passages = passages.screened(said, hide, keep_people=options.personal_values)
            if options.values:
                _mask_document(each, hide if options.personal_values else _mask_prose)
            else:
                each.title, each.keywords, each.words, each.text, each.bounds = None, [], [], "", None

    def screen_table(self, table: Table, options: ReadOptions, overrides: Iterable[PersonalOverride] = ()) -> None:
        """Attach the evidence for Domains to a table, and leave it only the values that may be shown."""
        hide = _mask_for(options)
        overrides = [override for override in overrides if override.table in (None, table.name)]
        cleared = {override.column for override in overrides if not override.personal}
        _mask_column_names(table, hide, self._names_from_data(table, options))
        for column in table.columns:
            column.sample = column.sample or shown_values(column)
        _withhold_secret_settings(table, cleared)
        _withhold_likely_passwords(table, cleared)
        self._recogniser.recognise(table, options, overrides)
        for column in table.columns:
            column.unit = column.unit and hide(column.unit)
            column.symbol = column.symbol and hide(column.symbol)
            column.description = column.description and hide(column.description)
            column.dimensions = column.dimensions and hide(column.dimensions)
            if not options.values or (_is_named_as_secret(column.name, column.datatype) and column.name not in cleared):
                column.withhold()
            elif column.datatype == "string":
                is_cleared = options.personal_values or column.name in cleared
                has_codes, is_label = self._recogniser.names_codes(column.name), partial(self._is_label, table, column)
                _mask_values(column, is_label, is_cleared=is_cleared, has_codes=has_codes)
            else:
                if column.datatype == "integer" and not self._recogniser.names_codes(column.name):
                    _mask_card_numbers(column, mask_secrets if column.name in cleared else hide)
                column.first = [text and shortened(text, LONGEST_CELL) for text in column.first]
        for column, share in long_texts.shares(table.columns):
            _mask_texts(
                column, share, mask_secrets if options.personal_values or column.name in cleared else _mask_prose
            )
        if table.passages:
            shown = {column.name for column in table.columns if column.minimum is not None}
            said = [each for each in table.passages if each.read_from in shown]
            table.passages = passages.screened(said, hide, keep_people=options.personal_values)
        table.remarks = _masked_remarks([self._with_quotes(each, options) for each in table.remarks], hide)
        layout = table.layout
        spelled, untidy, dotted = (tuple(map(hide, each)) for each in (layout.spelled, layout.untidy, layout.dotted))
        table.layout = replace(
            layout, spelled=spelled, untidy=untidy, dotted=dotted, obstacle=layout.obstacle and hide(layout.obstacle)
        )

    def _names_from_data(self, table: Table, options: ReadOptions) -> set[str]:
        """Find the names that may be people's, where nothing but a guess made the first row a header."""
        is_guess = table.layout.header and options.header_rows is None
        if not is_guess or options.personal_values or any(column.datatype != "string" for column in table.columns):
            return set()
        if names := {column.name for column in table.columns if self._recogniser.is_named_after_a_value(column)}:
            text = "The header may hold a person's name. Set `header_rows` to 0 if it is data, and to 1 if not."
            table.remarks.append(Remark(text, ambiguous=True))
        return names

    def _is_label(self, table: Table, column: Column, value: str) -> bool:
        """Tell a category, which recurs, or the name of a product or a place, from a sentence that someone typed."""
        frequent = dict(column.frequent)
        other_rows = (table.rows or 0) - (column.nulls or 0) - sum(frequent.values())
        others_recur = other_rows >= 2 * ((column.distinct or 0) - len(frequent)) > 0
        return value in frequent or (others_recur and bool(frequent)) or self._recogniser.names_things(column.name)

    def _with_quotes(self, remark: Remark, options: ReadOptions) -> Remark:
        """Spell out the rows that a remark quotes. A labelled one is judged as a file's attribute is."""
        if not (remark.quoted and options.values):
            return remark
        notes = []
        for label, text in remark.quoted:
            # It is masked whole as well, since a label and its text may only together be known for a secret.
            pairs = self.screen_facets({label: text}, options).items() if label else ()
            note = _mask_for(options)(next((": ".join(pair) for pair in pairs), text))
            notes.append(note if options.personal_values else mask_people(note))
        return Remark(f"{remark.text} Set aside: " + ", ".join(f"“{note}”" for note in notes), remark.ambiguous)

    def screen_facets(self, facets: dict[str, str], options: ReadOptions) -> dict[str, str]:
        """Judge each of a file's own attributes as a column of one value, such as `password` or `creator_name`."""
        if not facets:
            return facets
        hide = _mask_for(options)
        table = Table(columns=[Column(name=key, minimum=value, sample=[value]) for key, value in facets.items()])
        self._recogniser.recognise(table, options)
        keys = _masked_names(list(facets), hide)
        return {
            keys[each.name]: MASK if is_secret_name(each.name) else hide(each.minimum or MASK)[:_LONGEST_ATTRIBUTE]
            for each in table.columns
        }


@lru_cache(2)
def gate_for(domains: bytes) -> Gate:
    """Decode the Domains that a worker is sent as msgpack, once for all its files."""
    return Gate(msgspec.msgpack.decode(domains, type=list[Domain]) if domains else [])


def shown_values(column: Column) -> list[str | int | float]:
    """List the distinct values that a column would show. They stand in for a sample where its wrapper took none."""
    shown = (*column.first, column.minimum, column.maximum, *(value for value, _ in column.frequent))
    texts = list(dict.fromkeys(filter(None, shown)))
    if column.datatype in ("integer", "decimal", "double"):
        return [float(text) for text in texts if re.fullmatch(r"-?\d{1,15}(\.\d+)?", text)]
    return [*texts] if column.datatype in ("string", "date", "dateTime") else []


def _mask_for(options: ReadOptions) -> Mask:
    return mask_secrets if options.personal_values else mask


def _mask_prose(text: str) -> str:
    return mask_searched(mask(text))


@lru_cache(8192)
def _is_named_as_secret(name: str, datatype: str) -> bool:
    return is_secret_name(name) and not (datatype == "integer" and may_number_things(name))


def _mask_card_numbers(column: Column, hide: Mask) -> None:
    """A bound must be a number, so a column that has a card's number for one goes without its range."""

    def is_card(text: str | None) -> bool:
        return text is not None and len(text) >= _SHORTEST_CARD and hide(text) != text

    column.first = [MASK if is_card(text) else text for text in column.first]
    column.frequent = [each for each in column.frequent if not is_card(each[0])]
    if is_card(column.minimum) or is_card(column.maximum):
        column.minimum, column.maximum, column.histogram, column.spread = None, None, [], None
    elif column.spread and any(is_card(f"{each:.0f}") for each in column.spread.quartiles):
        column.spread = None


def _mask_values(column: Column, is_label: Callable[[str], bool], *, is_cleared: bool, has_codes: bool) -> None:
    shown = set(filter(None, (*column.first, column.minimum, column.maximum, *dict(column.frequent))))
    masked = {text: text if has_codes and _CODE.fullmatch(text) else mask_secrets(text) for text in shown}
    if not is_cleared and may_be_personal("\n".join(masked.values())):
        masked |= {text: mask_personal(masked[text]) for text in shown if not (has_codes and _CODE.fullmatch(text))}
    if not is_cleared:
        masked = dict(zip(masked, mask_shown(masked.values(), is_label), strict=True))
    column.first = [text and shortened(masked[text], LONGEST_CELL) for text in column.first]
    column.minimum = column.minimum and shortened(masked[column.minimum], _LONGEST_VALUE)
    column.maximum = column.maximum and shortened(masked[column.maximum], _LONGEST_VALUE)
    # The count of a masked value would be taken for that of all values which look alike under their masks.
    kept = (each for each in column.frequent if masked.get(each[0], "") == each[0])
    column.frequent = [(shortened(value, _LONGEST_VALUE), count) for value, count in kept]


def _mask_texts(column: Column, room: int, hide: Mask) -> None:
    """Mask each long text by itself, and only then cut them to the column's share of the room."""
    texts, column.texts = long_texts.chosen(column.texts, room), []
    for text in texts:
        masked = hide(text)[:-LONGEST_UNSCREENED] if len(text) >= long_texts.LONGEST_VALUE else hide(text)
        column.texts.append(masked[: max(room, 0)])
        room -= len(masked) + 1


def _masked_names(names: list[str], hide: Mask) -> dict[str, str]:
    """Map each name to its masked form, numbering those that would then be alike."""
    masked = {name: _masked_name(name, hide) if len(name) <= _LONGEST_NAME else hide(name) for name in names}
    taken, number = set(names), 1
    for name, stem in masked.items():
        if stem != name:
            while masked[name] in taken:
                masked[name] = f"{stem}_{(number := number + 1)}"
            taken.add(masked[name])
    return masked


@lru_cache(8192)
def _masked_name(name: str, hide: Mask) -> str:
    return hide(name)


def _mask_column_names(table: Table, hide: Mask, people: Collection[str]) -> None:
    """A column that is named by an address holds data about that person, so its values go too."""
    hide_name = (lambda name: MASK if name in people else hide(name)) if people else hide
    names = _masked_names([column.name for column in table.columns], hide_name)
    if renamed := [column for column in table.columns if names[column.name] != column.name]:
        for column in renamed:
            column.name = names[column.name]
            column.withhold()
        table.layout = table.layout.obstructed("the names of some columns are masked")
        table.shapes = [Shape(tuple(names.get(c, c) for c in each.columns), each.documents) for each in table.shapes]


def _withhold_secret_settings(table: Table, cleared: Collection[str]) -> None:
    """In a table of names and values, a secret is known by the cell beside it."""
    texts = [column for column in table.columns if column.datatype == "string"]
    for values in (column for column in texts if _last_word(column) in _VALUE_WORDS and column.name not in cleared):
        for keys in texts:
            is_named = any(is_secret_name(str(key)) for key in (*keys.sample, *filter(None, keys.first)))
            is_unsure = _last_word(keys) in _KEY_WORDS and (keys.distinct or 0) > len(keys.sample)
            if keys is not values and values.minimum is not None and (is_named or is_unsure):
                values.withhold()
                text = f'The values of "{values.name}" are withheld, since "{keys.name}" may name a secret among them.'
                table.remarks.append(Remark(text))


def _withhold_likely_passwords(table: Table, cleared: Collection[str]) -> None:
    for column in table.columns:
        is_shown = column.datatype == "string" and column.minimum is not None and column.name not in cleared
        if is_shown and is_secret_column(column.name, list(map(str, column.sample))):
            column.withhold()
            table.remarks.append(Remark(f'The values of "{column.name}" are withheld, since they may be secrets.'))


def _last_word(column: Column) -> str:
    return (words_of(column.name) or ("",))[-1]


def _mask_document(reading: Reading, hide: Mask) -> None:
    """Mask a document's text, and drop the counted words that are then no longer in it."""
    reading.title = reading.title and hide(reading.title)[:_LONGEST_NAME]
    text, lost = hide(reading.text), set[str]()
    if text != reading.text or len(text) >= LONGEST_TEXT:
        folded = unicodedata.normalize("NFKC", text).lower()
        lost = {word for word, _ in reading.words if not _has_word(folded, word)}
    reading.text = (long_texts.CUT * (max(len(reading.text), len(text)) > LONGEST_TEXT) + text)[:LONGEST_TEXT]
    reading.words = [each for each in reading.words if each[0] not in lost]
    reading.keywords = [each[:_LONGEST_NAME] for each in reading.keywords if each not in lost and hide(each) == each]


def _has_word(text: str, word: str) -> bool:
    """Tell whether a word stands in a text by itself, unlike `mary` in `summary`."""
    at = text.find(word)
    while at >= 0 and _LETTER.search(text[max(at - 1, 0) : at] + text[at + len(word) : at + len(word) + 1]):
        at = text.find(word, at + 1)
    return at >= 0


def _drop_revealing_terms(graph: GraphSummary, hide: Mask) -> None:
    """Leave out each class, property and vocabulary whose IRI holds an address or a secret."""

    def is_harmless(iri: str) -> bool:
        return hide(text := unquote(iri)) == text

    graph.classes = [each for each in graph.classes if is_harmless(each[0])]
    graph.properties = [each for each in graph.properties if is_harmless(each[0])]
    graph.vocabularies = list(filter(is_harmless, graph.vocabularies))


def _masked_remarks(remarks: list[Remark], hide: Mask) -> list[Remark]:
    return [Remark(hide(remark.text), remark.ambiguous) for remark in remarks]
