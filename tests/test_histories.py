"""After any crawls, pushes, retractions and rejections, a store equals its rebuild and its restored export."""

import io
import os
import random
import re
from contextlib import suppress

import pytest
from pyoxigraph import RdfFormat, parse

import kg
from kg.admin.restore import restore
from kg.model.graphs import ONTOLOGY
from kg.rdf.vocabulary import PREFIXES
from kg.store.folder import StoreFolder

pytestmark = pytest.mark.slow
HEAD = "".join(f"@prefix {name}: <{iri}> . " for name, iri in (PREFIXES | {"": "urn:x:"}).items())
COLUMNS = {
    "customer_id": lambda row, seed: row + 100,
    "mail": lambda row, seed: f"p{row}s{seed}@example.org",
    "country": lambda row, seed: ["FR", "DE", "IT", "JP", "PE"][(row + seed) % 5],
    "berth": lambda row, seed: f"BRT-{row + 1000}",
    "weight": lambda row, seed: round(row * 1.37 + seed, 2),
    "crop": lambda row, seed: ["barley", "spelt", "millet"][(row + seed) % 3],
}
NAMES = [
    "shop/customers.csv",
    "shop/orders.csv",
    "farm/yield_v1.csv",
    "farm/yield_v2.csv",
    "farm/yield_v3.csv",
    "x.csv",
]
DOMAIN = HEAD + ':Berth a kg:Domain ; rdfs:label "Berth" ; kg:pattern "BRT-[0-9]{4}" ; kg:personal true .'
RULE = 'CONSTRUCT { ?dataset dcat:keyword "joined" } WHERE { ?dataset kg:column [ kg:joinsWith [] ] }'
CONCLUSIONS = "kg:domain kg:joinsWith dcat:previousVersion"
SIMILARITY = re.compile(r"similar|link=schema|duplicateOf|checksumMatch", re.IGNORECASE)


class History:
    """Makes random writes, each to all of the clients that it is given."""

    def __init__(self, root, seed):
        self.root, self.dice, self.documents, self.rejected, self.clock = root, random.Random(seed), set(), [], 1.7e9

    def step(self, *clients):
        kind = self.dice.choice([self.crawl, self.crawl, self.push, self.push, self.retract, self.reject])
        self.write(kind(clients[0]), *clients)
        return kind

    def write(self, write, *clients):
        outcomes = set()
        for client in clients:
            try:
                write(client)
                outcomes.add(None)
            except (kg.Invalid, kg.NotFound, kg.Conflict) as error:
                outcomes.add(type(error))
        assert len(outcomes) == 1

    def table(self):
        names = ["customer_id", *self.dice.sample(sorted(COLUMNS.keys() - {"customer_id"}), self.dice.choice([3, 4]))]
        seed, repeats = self.dice.randrange(3), self.dice.choice([1, 1, 2])
        rows = ([COLUMNS[name](row, seed) for name in names] for row in range(40) for _ in range(repeats))
        return "".join(",".join(map(str, row)) + "\n" for row in (names, *rows))

    def crawl(self, _client):
        for name in self.dice.sample(NAMES, 3):
            path, present = self.root / name, sorted(self.root.rglob("*.csv"))
            path.parent.mkdir(parents=True, exist_ok=True)
            match self.dice.choice(["write", "write", "write", "copy", "move", "delete"]) if present[1:] else "write":
                case "write":
                    path.write_text(self.table())
                case "copy":
                    path.write_text(self.dice.choice(present).read_text())
                case "move":
                    self.dice.choice(present).rename(path)
                case "delete":
                    path.unlink(missing_ok=True)
            self.clock += 60
            with suppress(FileNotFoundError):
                os.utime(path, (self.clock, self.clock))
        return lambda client: client.crawl(self.root)

    def push(self, client):
        dataset, other = (self.pick(client, "?node a kg:Dataset ; kg:path []") for _ in range(2))
        column = self.pick(client, "[] kg:column ?node")
        statements = [
            f'{dataset} dcat:keyword "k{self.dice.randrange(3)}" .',
            f"{dataset} kg:similarTo {other} .",
            f"{dataset} kg:term :Harvest . :Harvest rdfs:subClassOf :Farming .",
            f"{column} kg:domain :Berth .",
            f"{column} kg:term :Weight .",
            f"{dataset} owl:sameAs :twin .",
        ]
        name, text = f"notes{self.dice.randrange(3)}", HEAD + " ".join(self.dice.sample(statements, 2))
        self.documents.add(name)
        replace = self.dice.random() < 0.5
        return lambda client: client.push(text, name=name, replace=replace, publish=True)

    def retract(self, _client):
        name = self.dice.choice(sorted(self.documents) or ["notes0"])
        return lambda client: client.push("", name=name, retract=True, publish=True)

    def reject(self, client):
        if self.rejected and self.dice.random() < 0.4:
            fact = self.rejected.pop()
            return lambda client: client.unreject(*fact, publish=True)
        rows = client.query(f"SELECT * {{ VALUES ?p {{ {CONCLUSIONS} }} ?s ?p ?o }} ORDER BY ?s ?p ?o")
        facts = [tuple(str(row[name]) for name in "spo") for row in rows]
        self.rejected.append(fact := self.dice.choice(facts))
        return lambda client: client.reject(*fact, publish=True)

    def pick(self, client, pattern):
        return (
            f"<{self.dice.choice(list(client.query(f'SELECT DISTINCT ?node {{ {pattern} }} ORDER BY ?node')))['node']}>"
        )


def export_of(client):
    client.export(output := io.BytesIO())
    return output.getvalue()


def quads(client, *graphs):
    """The ontology is left out, since its blank nodes get new names whenever it is loaded."""
    found = (quad for quad in parse(export_of(client), RdfFormat.N_QUADS) if quad.graph_name != ONTOLOGY)
    return {str(quad) for quad in found if not graphs or quad.graph_name.value.endswith(graphs)}


def facts(client):
    """All that is said of the lake, apart from times and links of similarity. Copies may chain in any order."""
    copies = client.query("SELECT * { ?one kg:path [] ; (kg:duplicateOf|^kg:duplicateOf)+ ?other }")
    said = quads(client, ":pushed", ":extracted", ":measured", ":inferred")
    said |= {f"{row['one']} has the bytes of {row['other']}" for row in copies}
    return {re.sub(r'"\d{4}-\d\d-\d\dT[^"]*"', "TIME", quad) for quad in said if not SIMILARITY.search(quad)}


@pytest.mark.parametrize("seed", range(int(os.environ.get("KG_TEST_HISTORIES", "4"))))
@pytest.mark.thorough
def test_a_store_equals_its_rebuild_and_its_restored_export(client, folder, tmp_path, read_here, seed):
    (folder.path / "domains").mkdir()
    (folder.path / "domains/berth.ttl").write_text(DOMAIN)
    if seed % 4 == 3:
        (folder.path / "rules").mkdir()
        (folder.path / "rules/joined.rq").write_text(RULE)
    history = History(tmp_path.resolve() / "lake", seed)
    history.crawl(client)(client)
    for _ in range(14):
        history.step(client)

    kept = quads(client, ":inferred", ":measured")
    assert any(":inferred>" in quad for quad in kept)
    client.rules(rebuild=True)
    client.rebuild_indexes()
    assert quads(client, ":inferred", ":measured") == kept

    (tmp_path / "lake.nq").write_bytes(export_of(client))
    restore(tmp_path / "lake.nq", StoreFolder(tmp_path / "restored"))
    with kg.connect(tmp_path / "restored") as restored:
        assert quads(restored) == quads(client)
        has_crawled = False
        for _ in range(8):
            has_crawled |= history.step(client, restored) == history.crawl
            # An export has no sketches, so no join can be measured until a crawl has read the files again.
            assert not {fact for fact in facts(restored) ^ facts(client) if has_crawled or "join" not in fact}
        history.write(history.crawl(client), client, restored)
        assert facts(restored) == facts(client)
        assert client.check().results == restored.check().results
        assert {each.constraint for each in client.check()} <= {"unattached"}
