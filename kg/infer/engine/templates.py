"""Checks a rule's template, and gives names to the Facets in it."""

from kg.infer.engine.clauses import Atom, FacetName, Slot, variables
from kg.model.errors import BadInput
from kg.rdf.vocabulary import KG, RDF

_FACET = 'kg:facet [ kg:key "size" ; kg:value "large" ]'


def named_facets(heads: list[Atom]) -> tuple[list[Atom], list[FacetName]]:
    """Turn each blank node that is a Facet into a variable, and return the conditions that give those their values."""
    facets: dict[Slot, FacetName] = {}
    for owner, link, node in heads:
        if link == KG.facet and _is_blank(node) and not _is_blank(owner) and node not in facets:
            keys, values = ([head.value for head in heads if head[:2] == (node, part)] for part in (KG.key, KG.value))
            if len(keys) != 1 or len(values) != 1:
                raise BadInput("a Facet in its template needs one kg:key and one kg:value", f"Write {_FACET}.")
            facets[node] = FacetName(owner, keys[0], values[0], f"facet {node}")
    typed = dict.fromkeys([*heads, *(Atom(node, RDF.type, KG.Facet) for node in facets)])
    named = [Atom(*(facets[slot].target if slot in facets else slot for slot in head)) for head in typed]
    return named, list(facets.values())


def check_head(head: Atom, bound: set[str]) -> None:
    for name in sorted(variables(head)):
        if _is_blank(name):
            remedy = f"Only a Facet may be one, as in {_FACET}. Name any other node by BIND (IRI(...) AS ?node)."
            raise BadInput("its template has a blank node, which would be another node each time", remedy)
        if name not in bound:
            raise BadInput(f"nothing in its WHERE clause gives ?{name} a value", "Check the variable's spelling.")


def _is_blank(slot: Slot) -> bool:
    return isinstance(slot, str) and slot.startswith("_:")
