"""Checks with HermiT a write that extends our ontology, before its commit: reasoning is too slow for the lock."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pyoxigraph import NamedNode, Quad, RdfFormat, Triple, serialize

from kg.ingest.rdf.skolem import unskolemise
from kg.model.change import Change
from kg.model.errors import Invalid
from kg.model.graphs import ONTOLOGY
from kg.model.settings import Settings
from kg.rdf.ontology import ontology
from kg.rdf.terms import short
from kg.rdf.vocabulary import KG, OWL, RDF, RDFS
from kg.store.graph.view import GraphView
from kg.values.closure import closure

_AXIOMS = {RDFS.subClassOf, RDFS.subPropertyOf, RDFS.domain, RDFS.range, RDF.first, RDF.rest}
_NO_LOGIC = {
    OWL.IRI + name for name in ("imports", "sameAs", "versionInfo", "versionIRI", "priorVersion", "deprecated")
}
_UNCHECKED = "this extends the ontology, and only its hierarchy was checked for consistency: "
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def checked_extension(
    view: Callable[[], GraphView], add: list[Quad], remove: list[Quad], settings: Callable[[], Settings]
) -> Iterator[list[str]]:
    """Check a write's axioms, and yield warnings. Commit within the block, so that the next check sees them."""
    new = list(filter(_is_axiom, add))
    if all(quad.predicate in (RDF.type, RDF.first, RDF.rest) for quad in new):
        yield []
        return
    with _ONE_AT_A_TIME:
        yield _check(_extension(view(), new, remove), settings)


def _check(axioms: list[Triple], settings: Callable[[], Settings]) -> list[str]:
    """Raise `Invalid` if the axioms contradict ours or leave a class that can have no member. Returns warnings."""
    if not axioms:
        return []
    if not shutil.which("java"):
        return [_UNCHECKED + "that needs Java"]
    seconds = settings().ontology.timeout
    try:
        result = _reason([*ontology().triples, *axioms], seconds)
    except subprocess.TimeoutExpired:
        return [_UNCHECKED + f"HermiT took over {seconds:g} s (`timeout` under [ontology] in kg.toml)"]
    remedy = "Look for a class under two disjoint ones, such as kg:Dataset and kg:Operation, or a clash of ranges."
    if result.get("inconsistent"):
        raise Invalid("refused, nothing stored: HermiT finds that these axioms contradict the ontology", remedy)
    if empty := result.get("unsatisfiable"):
        names = ", ".join(map(short, empty[:10]))
        raise Invalid(f"refused, nothing stored: HermiT finds that nothing could be a member of {names}", remedy)
    return [_UNCHECKED + f"HermiT failed: {result['error']}"] if "error" in result else []


def withdrawn_by(change: Change) -> list[Quad]:
    return [*change.remove_quads, *(Quad(*claim.statement) for claim in change.remove)]


def _is_axiom(quad: Quad) -> bool:
    if quad.predicate == RDF.type:
        return isinstance(quad.object, NamedNode) and quad.object.value.startswith(OWL.IRI)
    name = quad.predicate.value
    return quad.predicate in _AXIOMS or (name.startswith(OWL.IRI) and name not in _NO_LOGIC)


def _extension(view: GraphView, new: list[Quad], remove: list[Quad]) -> list[Triple]:
    """Collect the axioms, new or stored, that bear on the new ones; or none, if they mention no term of ours."""
    gone = {quad.triple for quad in remove}
    ours = {triple.subject for triple in ontology().triples}
    about, mentioning = defaultdict(list), defaultdict(list)
    for quad in new:
        about[quad.subject].append(quad)
        mentioning[quad.object].append(quad)

    def stored_axioms(stored: list[Quad]) -> list[Quad]:
        return [quad for quad in stored if _is_axiom(quad) and quad.graph_name != ONTOLOGY and quad.triple not in gone]

    def below(node: NamedNode) -> list[NamedNode]:
        found = [] if node in ours else [*mentioning[node], *stored_axioms(view.quads(None, None, node))]
        return _named(quad.subject for quad in found)

    axioms: set[Quad] = set()

    def above(node: NamedNode) -> list[NamedNode]:
        found = [*about[node], *stored_axioms(view.quads(node))]
        axioms.update(Quad(quad.subject, quad.predicate, quad.object) for quad in found)
        return _named(quad.object for quad in found)

    reached = closure(closure(_named(about), below), above)
    if not any(node.value.startswith(KG.IRI) for node in reached):
        return []
    return [quad.triple for quad in _declared(unskolemise(list(axioms)))]


def _declared(axioms: list[Quad]) -> list[Quad]:
    """Declare each class. RDFS needs no declarations, but OWL tools pass over a class that has none."""
    ends = {end for quad in axioms if quad.predicate == RDFS.subClassOf for end in (quad.subject, quad.object)}
    named = (end for end in _named(ends) if not end.value.startswith(OWL.IRI))
    headers = {quad.subject for quad in axioms if quad.object == NamedNode(OWL.IRI + "Ontology")}
    kept = [quad for quad in axioms if quad.subject not in headers]
    return kept + [Quad(end, RDF.type, OWL.Class) for end in named]


def _named(terms: Iterable[object]) -> list[NamedNode]:
    return [term for term in terms if isinstance(term, NamedNode)]


def _reason(triples: list[Triple], seconds: float) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="kg-hermit-") as scratch:
        # In a session of its own, so that Java can be ended with it.
        process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("hermit.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            env={**os.environ, "TMPDIR": scratch},
        )
        with process:
            try:
                output, _ = process.communicate(serialize(triples, format=RdfFormat.N_TRIPLES), seconds)
            finally:
                if process.poll() is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        return {"error": f"it ended with status {process.returncode}"}
    return dict(json.loads(output.splitlines()[-1]))
