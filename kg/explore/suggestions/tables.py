"""Scores the classes and concepts that a table's rows may be instances of."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from kg.api.profile import ColumnProfile
from kg.explore.suggestions.clues import Candidates
from kg.explore.suggestions.meanings import Meanings, spoken
from kg.explore.suggestions.outline import Outline
from kg.explore.suggestions.terms import Vocabulary
from kg.rdf.spelling import local_name

_NAMING = frozenset(("name", "title", "label", "id", "nom", "nombre", "nome", "naam"))
_PEOPLE = ("person-name", "given-name", "family-name")


class TableScorer:
    def __init__(self, vocabulary: Vocabulary, meanings: Meanings | None, outline: Outline) -> None:
        self._vocabulary, self._terms, self._labels = vocabulary, vocabulary.terms, vocabulary.labels
        self._outline = outline
        self._found = Candidates(vocabulary, meanings, properties=False)

    def score(self, of_columns: Mapping[str, Candidates]) -> Candidates:
        """`of_columns` holds the candidates of each column by itself, under its IRI."""
        outline, found, subject = self._outline, self._found, self._outline.subject
        found.add_like(outline.name, 0.9, "the name")
        if len(name := spoken(outline.name)) > 2:
            found.add_near([name], 0.9, 0.35, "the name")
        notes = " ".join((outline.table.description or "", *outline.table.keywords)).strip()
        found.add_mentioned(notes, 0.35, "the description or tags")
        found.add_near([notes], 0.6, 0.25, "the description and tags")
        if subject:
            self._by_subject(subject)
        self._by_columns()
        self._by_subclasses()
        self._by_domains(of_columns)
        if subject and local_name(subject.domain or "") in _PEOPLE:
            self._by_people(subject)
        found.favour_the_usual()
        return found

    def _by_subject(self, subject: ColumnProfile) -> None:
        found, cells, where = self._found, self._outline.cells(subject), f"the subject column “{subject.name}”"
        # "Museum name" says that the rows are museums, and "common name" says nothing.
        header = " ".join(word for word in spoken(subject.name).split() if word not in _NAMING)
        if header == spoken(subject.name) or any(match.score >= 0.85 for match in self._labels.like(header).values()):
            found.add_like(header, 0.75, "the subject column")
            found.add_near([header], 0.6, 0.35, where)
        for each in filter(self._vocabulary.is_class, subject.terms):
            found[self._vocabulary.position[each]].support(0.5, f"{where} has this term")
        for at, count in Counter(at for cell in cells for at in self._labels.within(cell)).items():
            if count > 1 and found.admits(at):
                found[at].support(0.7 * count / len(cells), f"{count} of {len(cells)} values of {where} name it")
        found.add_near(cells, 1.0, 0.25, f"the values of {where}")

    def _by_columns(self) -> None:
        outline, found = self._outline, self._found
        names = [spoken(column.name) for column in outline.columns]
        cells = [", ".join(outline.cells(column)[:2]) for column in outline.columns]
        found.add_near([", ".join(name for name in names if name not in _NAMING)], 0.7, 0.15, "the columns' names")
        found.add_near(["; ".join(map(": ".join, zip(names, cells, strict=True)))], 0.7, 0.15, "the first rows")
        for column in (each for each in outline.columns if each is not outline.subject):
            weight = 0.1 + 0.5 * outline.fitness.get(column.iri, 0)
            for at, match in self._labels.like(column.name).items():
                if match.score >= 0.6 and self._terms[at].kind == "class" and spoken(match.label) not in _NAMING:
                    found[at].support(weight * match.score, f"the column “{column.name}” is like its label")

    def _by_subclasses(self) -> None:
        """Support the classes right above the best ones: what speaks for a bird also speaks for an animal."""
        for score, at in sorted(((each.score, at) for at, each in self._found.items()), reverse=True)[:5]:
            for parent in filter(self._vocabulary.is_class, self._terms[at].parents):
                text = f"its subclass “{self._terms[at].labels[0].text}” fits"
                self._found[self._vocabulary.position[parent]].support(0.6 * score, text)

    def _by_domains(self, of_columns: Mapping[str, Candidates]) -> None:
        """Support the classes whose properties the columns seem to be. A class has those of its superclasses too."""
        vocabulary, outline = self._vocabulary, self._outline
        votes: dict[str, dict[str, tuple[float, int]]] = defaultdict(dict)
        for column in (each for each in outline.columns if each is not outline.subject):
            scores = {at: each.score for at, each in of_columns[column.iri].items()}
            scores |= {vocabulary.position[each]: 1.0 for each in column.terms if each in vocabulary.position}
            for score, at in sorted((score, at) for at, score in scores.items() if score >= 0.45):
                for domain in filter(vocabulary.is_class, self._terms[at].domains):
                    votes[domain][column.name] = score, at
        for candidate in {*self._found, *(vocabulary.position[domain] for domain in votes)}:
            own, best = self._terms[candidate].iri, dict[str, tuple[float, int]]()
            for wider in vocabulary.ancestors(own) & votes.keys():
                for name, (score, at) in votes[wider].items():
                    best[name] = max(best.get(name, (0, 0)), (score * (1 if wider == own else 0.7), at))
            for score, at, name in sorted(((*vote, name) for name, vote in best.items()), reverse=True)[:4]:
                text = f"the column “{name}” may be its property “{self._terms[at].labels[0].text}”"
                self._found[candidate].support(0.25 * score, text)

    def _by_people(self, subject: ColumnProfile) -> None:
        """Favour the kinds of person, where the subject column holds names that the catalog withholds."""
        named = (self._terms[at].iri for at, match in self._labels.like("person").items() if match.score == 1)
        people = set(filter(self._vocabulary.is_class, named))
        text = f"the subject column “{subject.name}” holds people's names"
        for at in {*self._found, *map(self._vocabulary.position.__getitem__, people)}:
            if not people.isdisjoint(self._vocabulary.ancestors(self._terms[at].iri)):
                self._found[at].support(0.3, text)
            elif people and self._terms[at].kind == "class":
                self._found[at].scale(0.5, f"but {text}")
