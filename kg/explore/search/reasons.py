"""Explains a hit by the texts in which it matched."""

from pyoxigraph import NamedNode

from kg.api.search import Reason, Way
from kg.index.text.entries import WEIGHTS, Entry, Passage
from kg.index.text.matching import ParsedQuery
from kg.index.text.stems import stem
from kg.store.state.contents import ContentStore
from kg.values import long_texts, words

_MOST_REASONS = 5
_EXCERPT = 160
_LEAD = 40


def reasons_for(contents: ContentStore, entry: Entry, parsed: ParsedQuery) -> list[Reason]:
    """Explain a hit by its texts, the weightiest first. One that shows another word goes before one that repeats."""
    passages = _passages(contents, entry)
    known = _ways({word for passage in passages for word in passage.words.split()}, parsed)
    first, repeats, shown = [], [], set[str]()
    for passage in passages:
        if not known.keys().isdisjoint(held := passage.words.split()) and (ways := _ways(set(held), parsed)):
            if not shown.issuperset(ways):
                first.append((passage, ways))
            elif passage.field != "path":
                repeats.append((passage, ways))
            shown.update(ways)
        if len(first) >= _MOST_REASONS:
            break
    reasons = [_reason(passage, ways) for passage, ways in (first + repeats)[:_MOST_REASONS]]
    tagged = {
        parsed.terms[iri] for name in ("term", "domain") for iri in entry.keys.get(name, ()) if iri in parsed.terms
    }
    reasons += [Reason(field="term", text=label, ranges=[(0, len(label))], way="term") for label in sorted(tagged)]
    return reasons[:_MOST_REASONS] or _named(entry, parsed)


def _passages(contents: ContentStore, entry: Entry) -> list[Passage]:
    passages = sorted(entry.passages, key=lambda passage: -WEIGHTS[passage.field])
    if entry.document:
        texts = long_texts.unpacked(contents.text(NamedNode(entry.document)).replace(long_texts.CUT, ""))
        passages += [Passage("text", text, column, words.indexed(text)) for column, text in texts.items()]
    return passages


def _ways(held: set[str], parsed: ParsedQuery) -> dict[str, Way]:
    ways: dict[str, Way] = {word: "thesaurus" for each in parsed.synonyms if held.issuperset(each) for word in each}
    for doubtful in parsed.doubtful:
        if len(doubtful) > 3:
            ends = (doubtful[0], doubtful[-1])  # one typo leaves the first letter or the last
            near = [word for word in held if word[0] == ends[0] or word[-1] == ends[1]]
            ways |= {word: "typo" for word in near if words.one_typo_apart(word, doubtful)}
        ways |= {word: "prefix" for word in held if word.startswith(doubtful)}
    ways |= dict.fromkeys(held & parsed.abbreviations, "abbreviation")
    ways |= dict.fromkeys(held & parsed.corrected, "typo")
    initials = {each[0] for each in parsed.stems}
    ways |= {word: "word" for word in held if word[0] in initials and stem(word) in parsed.stems}
    quoted = (word for each in parsed.phrases if held.issuperset(each) for word in each)
    return ways | dict.fromkeys((*quoted, *(held & parsed.words)), "word")


def _reason(passage: Passage, ways: dict[str, Way]) -> Reason:
    found: list[words.Word] = []
    for word in words.located(passage.text):
        if word.text in ways:
            found.append(word)
        elif found and word.start > found[0].start + _EXCERPT:
            break
    found.sort(key=lambda word: word.start)
    start = max(found[0].start - _LEAD, 0) if len(passage.text) > _EXCERPT else 0
    text, ranges = passage.text[start : start + _EXCERPT], list[tuple[int, int]]()
    for word in found:
        begin, end = word.start - start, min(word.end - start, len(text))
        if ranges and begin <= ranges[-1][1]:
            ranges[-1] = (ranges[-1][0], max(end, ranges[-1][1]))
        elif begin < end:
            ranges.append((begin, end))
    return Reason(field=passage.field, text=text, ranges=ranges, way=ways[found[0].text], column=passage.column)


def _named(entry: Entry, parsed: ParsedQuery) -> list[Reason]:
    """Match a whole name that was typed without its spaces."""
    names = (each for each in entry.passages if each.field in ("name", "column"))
    return [
        Reason(field=each.field, text=each.text, ranges=[(0, len(each.text))], way="word", column=each.column)
        for each in names
        if not parsed.words.isdisjoint(map(words.whole, (each.text, each.text.rpartition(".")[0] or each.text)))
    ][:1]
