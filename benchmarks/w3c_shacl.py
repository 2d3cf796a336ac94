"""Scores the fast engine on the W3C SHACL test suite: python benchmarks/w3c_shacl.py FOLDER

A case passes when its results are exactly the expected ones, in focus node, path, value, component and severity.
"""

import sys
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pyoxigraph import NamedNode, parse

from kg.validate.compiler import Shapes
from kg.validate.fallback import results_in
from kg.validate.graph import Graph, facts_in, sh

MANIFEST = "http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#"
TEST = "http://www.w3.org/ns/shacl-test#"


def read(path):
    return facts_in(parse(path=path, base_iri=path.as_uri(), rename_blank_nodes=True))


def fast_results(shapes, facts):
    """Return every result of the fast engine, for data that fits in memory."""
    graph = Graph(facts)
    nodes = {node for subject, _, value in facts for node in (subject, value)}
    return [
        result
        for rule in shapes.rules
        for focus in nodes | rule.nodes
        if rule.targets(graph, focus)
        for part in rule.parts
        for result in part.results(graph, focus)
    ]


def gist(results):
    def name(node):
        return "[]" if str(node).startswith("_:") else str(node)

    return Counter((name(r.focus), r.path, name(r.value), r.component, r.severity) for r in results)


def outcomes(folder):
    for path in sorted(folder.resolve().rglob("*.ttl")):
        own = read(path)
        manifest = Graph(own)
        for _, _, action in manifest.match(None, NamedNode(MANIFEST + "action"), None):
            graphs = (manifest.objects(action, NamedNode(TEST + name))[0] for name in ("shapesGraph", "dataGraph"))
            files = [Path(unquote(urlsplit(name.value).path)) for name in graphs]
            facts = {file: own if file == path else read(file) for file in files}
            shapes = Shapes(facts[files[0]])
            if any(rule.parts is None for rule in shapes.rules):
                yield path, "left to pySHACL"
                continue
            expected = results_in([fact for fact in own if fact[1] != sh("detail")])
            yield path, "passed" if gist(fast_results(shapes, facts[files[1]])) == gist(expected) else "failed"


if __name__ == "__main__":
    found = list(outcomes(Path(sys.argv[1])))
    for path, outcome in found:
        if outcome != "passed":
            print(f"{outcome}: {path.parent.name}/{path.name}")
    score = Counter(outcome for _, outcome in found)
    print(", ".join(f"{count} {outcome}" for outcome, count in score.items()), "of", len(found))
    sys.exit(not found or "failed" in score)
