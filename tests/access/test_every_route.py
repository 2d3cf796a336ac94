"""Walks the URL map as a writer of `open` who may not read `zanzibar`. Every hidden thing has that word in it.

A new route is called with the `ARGUMENTS` of its parameters' names. If that is not enough, because it takes a body or
reads the request itself, the walk fails until `CALLS` has a line for it. Routes for administrators need neither.
"""

import re
from contextlib import ExitStack
from typing import get_args
from urllib.parse import quote

import pytest
from pyoxigraph import NamedNode

import kg
from kg.endpoint.auth import LOCAL
from kg.endpoint.owner import Owner
from kg.endpoint.routes import ROUTES
from kg.endpoint.web import PAGES
from kg.explore.attention import Kind
from kg.rdf.ids import id_of
from kg.rdf.vocabulary import KG
from kg.store.folder import StoreFolder
from kg.store.lock import StoreLock

pytestmark = pytest.mark.slow
SECRET = "zanzibar"
NEED_NO_TOKEN = {"GET /health", "GET /static/<path:name>", "GET /sign-in", "POST /sign-in", "POST /sign-out"}
NEED_NO_TOKEN |= {"GET /sign-in/sso", "GET /sign-in/callback"}
NEED_NO_TOKEN |= {f"GET /ontology.{extension}" for extension in ("owl", "ttl", "jsonld")}
TURTLE = {"content_type": "text/turtle"}
QUERIES = (
    "SELECT * { ?s ?p ?o }",
    "SELECT * { GRAPH ?g { ?s ?p ?o } }",
    "SELECT * { GRAPH ?g {} }",
    "SELECT * FROM <urn:kg:graph:zanzibar:extracted> { ?s ?p ?o }",
    "SELECT * FROM NAMED <urn:kg:system> { GRAPH ?g { ?s ?p ?o } }",
    "DESCRIBE <{iri}>",
    "SELECT ?o { <{iri}> (!<urn:x:none>|^kg:upstream)+ ?o }",
)

# In both tables {iri} is a Dataset, {file} its path, {id} its id, {link} the id of a link, and {tx} a transaction.
ARGUMENTS = {
    **dict.fromkeys(("dataset", "subject", "version", "iri", "to"), "{iri}"),
    **dict.fromkeys(("id", "node", "node_id"), "{id}"),
    "q": "email",
    "step": "5",
    "process": "publish",
    "transaction": "{tx}",
}


def ask(path=None, **options):
    """One request: the arguments of the path, and options for Flask's test client."""
    return {"path": path or {}, **options}


def url(**arguments):
    return ask(query_string=arguments)


def event(job, inputs, outputs, run="run-1", **facets):
    def named(iri):
        return {"namespace": "file", "name": iri.removeprefix("file://")}

    return {
        "eventTime": "2001-01-01T00:00:00Z",
        "eventType": "COMPLETE",
        "producer": f"https://tools.example/{job}",
        "run": {"runId": run},
        "job": {"namespace": "jobs", "name": job, "facets": facets},
        "inputs": list(map(named, inputs)),
        "outputs": list(map(named, outputs)),
    }


def trace(run, source, location):
    stream = {"id": f"{run}-data", "location": location, "content": {run: 1}}
    used = [{"DerivedFromDatasetID": source}]
    return {"type": "lineage", "runId": run, "_id": "1", "name": run, "derivationIds": used, "streams": [stream]}


NOTE = {"data": '<{iri}> <urn:x:note> "new" .', **TURTLE}
NODE = {"iri": "{iri}", "properties": {"dcat:keyword": "node"}}
RELATIONSHIP = {"source": "{id}", "type": "rdfs:seeAlso", "target": "{id}"}
FACT = {"subject": "{iri}", "predicate": "rdf:type", "object": "dcat:Dataset"}
SOURCE = {"unique_id": "source.walk.lake.staff", "resource_type": "source", "name": "staff", "description": "Walked"}
MANIFEST = {
    "metadata": {
        "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
        "generated_at": "2031-01-01T00:00:00Z",
    },
    "nodes": {},
    "sources": {SOURCE["unique_id"]: SOURCE | {"relation_name": "'{file}'"}},
}
CONTRACT = "{apiVersion: v3.1.0, kind: DataContract, id: c, version: '1', schema: [{name: t, properties: [%s]}]}"
CONTRACT %= "{name: email, unique: true, relationships: [{to: pay.email}]}"
SHEET_FORM = (
    '--cut\r\nContent-Disposition: form-data; name="file"; filename="notes.csv"\r\n\r\n'
    "dataset,facet:walked\n{iri},yes\r\n--cut--\r\n"
)
CALLS = {
    "POST /api/contracts": [ask(json={"dataset": "{iri}", "text": CONTRACT})],
    "GET /api/contracts": [url(), url(dataset="{iri}")],
    "POST /internal/counts": [ask(json={"iri": "{iri}", "tallies": []})],
    "GET /internal/counts": [url(retry=""), url(dataset="{iri}")],
    "GET /static/<path:name>": [ask({"name": "kg.css"})],
    "POST /sign-in": [],
    "GET /sign-in/sso": [],
    "GET /sign-in/callback": [],
    "POST /account": [ask(data={"right.open": "read"})],
    "DELETE /api/sessions": [url(name="member")],
    "GET /search": [url(q="email"), url(q=""), url(q="zanzi"), url(q="like:{iri}")],
    "GET /attention": [url(kind=kind) for kind in get_args(Kind)],
    "GET /impact": [url(iri="{iri}"), url(iri="{iri}", column="email")],
    "GET /browse": [url(), url(catalog="open"), url(catalog="open", folder="open"), url(dataset="{iri}")],
    "GET /dataset": [url(iri="{iri}", tab=tab) for tab in ("overview", "health", "related", "terms", "versions")],
    "GET /edit": [url(iri="{iri}"), url(iri="{iri}", column="email")],
    "POST /edit": [ask(query_string={"iri": "{iri}"}, data={"keywords": "edited"})],
    "POST /suggestions": [url(iri="{iri}", column="email", term="urn:x:t", verdict="accept", namesakes="true")],
    "POST /dataset/anomalies": [ask(query_string={"iri": "{iri}", "verdict": "open"}, data={"anomaly": "{anomaly}"})],
    "POST /why": [url(**FACT, verdict="accept")],
    "POST /sign-out": [ask()],
    "POST /api/anomalies": [ask(json={"dataset": "{iri}", "verdict": "acknowledged"})],
    "GET /lineage": [
        url(),
        url(iri="{iri}", depth="0"),
        url(iri="{iri}", grain="versions"),
        url(iri="{iri}", column="email"),
    ],
    "GET /process": [url(iri="publish")],
    "GET /run": [url(iri="run-1"), url(iri="walk")],
    "GET /resource": [url(iri="{iri}", format=form) for form in ("html", "ttl", "jsonld")],
    "GET /query": [url(), url(saved="everything"), *(url(query=query) for query in QUERIES[:3])],
    "GET /query/download": [url(query=query, format="spreadsheet") for query in QUERIES],
    "POST /query/save": [ask(data={"name": "from-a-form", "query": "ASK {}", "replace": "on"})],
    "POST /query/delete": [ask(data={"name": "from-a-form"})],
    "POST /push": [ask(data={"document": NOTE["data"], "action": "push"})],
    "GET /document": [url(name="{iri}")],
    "POST /documents/retract": [ask(data={"name": "short-lived"})],
    "POST /push/dbt": [ask(data={"namespace": "s3://walk"})],
    "POST /admin/tokens": [ask(data={"name": "colleague", "right.open": "read"})],
    "GET /sparql": [url(), *(url(query=query) for query in QUERIES)],
    "POST /sparql": [
        ask(data={"query": QUERIES[1]}),
        ask(data={"update": "INSERT { <{iri}> <urn:x:copy> ?path } WHERE { ?d kg:path ?path }"}),
    ],
    "GET /api/queries/<name>": [ask({"name": "{saved}"})],
    "PUT /api/queries/<name>": [ask({"name": "mine"}, json={"text": "ASK {}"}, query_string={"replace": "true"})],
    "POST /api/project": [ask(json={"files": {"queries/kept.rq": "QVNLIHt9"}})],
    "DELETE /api/queries/<name>": [ask({"name": "mine"})],
    "GET /api/queries/<name>/results": [ask({"name": "{saved}"})],
    "GET /api/queries/<name>/sparql": [
        ask({"name": "{saved}"}),
        ask({"name": "descendants"}, query_string={"dataset": "{iri}"}),
    ],
    "POST /api/mirrors/changes": [ask(json={"name": "http://mirror.example/update"})],
    "DELETE /api/mirrors": [url(name="http://mirror.example/update")],
    "GET /api/mirrors/graph": [
        url(graph=name) for name in ("urn:kg:graph:open:extracted", "urn:kg:graph:zanzibar:extracted", "urn:kg:system")
    ],
    "POST /api/hints": [ask(json={"query": query, "why": True}) for query in QUERIES],
    "POST /api/query": [ask(json={"text": query}) for query in QUERIES],
    "GET /store": [ask(query_string="default"), url(graph="{iri}/notes")],
    "PUT /store": [ask(query_string={"graph": "{iri}/notes"}, **NOTE)],
    "POST /store": [ask(query_string="default", **NOTE)],
    "DELETE /store": [url(graph="{iri}/notes")],
    "GET /store/<path:name>": [ask({"name": "own"})],
    "PUT /store/<path:name>": [ask({"name": "own"}, **NOTE)],
    "POST /store/<path:name>": [ask({"name": "own"}, **NOTE)],
    "DELETE /store/<path:name>": [ask({"name": "own"})],
    "GET /api/node/name/<path:name>": [ask({"name": "email"})],
    "POST /api/node": [ask(json=NODE)],
    "POST /api/node/<transaction>": [ask(json=NODE)],
    "GET /api/relationship/id/<id>": [ask({"id": "{link}"})],
    "POST /api/relationship": [ask(json=RELATIONSHIP)],
    "POST /api/relationship/<transaction>": [ask(json=RELATIONSHIP)],
    "POST /api/transaction": [ask()],
    "POST /api/transaction/commit/<transaction>": [ask()],
    "POST /api/metadata/object": [ask(json={"location": "{iri}.new", "projects": ["fresh"]})],
    "POST /api/metadata/schema": [ask(json={"dataset": "{iri}.new", "attributes": [{"name": "a"}]})],
    "POST /api/metadata/operation": [
        ask(json={"iri": "urn:x:load", "operation_type": "load", "agent": "loader", "outputs": ["{iri}"]})
    ],
    "POST /api/data": [ask(json={"location": "{iri}.dir", "partitioned_by": ["day"]})],
    "GET /internal/run-files": [url(root="{iri}")],
    "POST /internal/run-files": [ask(json={"root": "", "gone": ["{iri}.absent"]})],
    "GET /api/export": [
        url(),
        *(
            url(format=format, **limit)
            for format in ("dcat", "croissant", "schema-org")
            for limit in ({}, {"dataset": "{iri}"})
        ),
    ],
    "DELETE /api/data": [url(location="{iri}.dir")],
    "GET /api/data": [url(), url(path="{iri}"), url(facet="zanzibar")],
    "POST /api/tokens": [ask(json={"name": "friend", "read": ["open"]})],
    "DELETE /api/tokens": [url(name="friend")],
    "GET /api/document": [url(name="{iri}")],
    "POST /api/glossary": [ask(json={"label": label, "owner": "Sales"}) for label in ("Mine", "Spare")],
    "POST /api/glossary/term": [ask(query_string={"term": "Mine"}, json={"status": "draft"})],
    "DELETE /api/glossary/term": [url(term="Spare")],
    "POST /api/glossary/import": [ask(data="term\nMine\nSpare\n")],
    "GET /api/glossary/term": [url(term="Pay")],
    "GET /glossary/term": [url(iri="Pay")],
    "POST /api/push": [ask(**NOTE), ask(query_string={"name": "short-lived"}, **NOTE)],
    "POST /api/dbt": [ask(query_string={"namespace": "duckdb:///walk.duckdb"}, json={"manifest": MANIFEST})],
    "POST /api/suggestions": [
        ask(json={"dataset": "{iri}", "column": "email", "term": "urn:x:u", "verdict": "dismiss", "namesakes": True})
    ],
    "POST /api/tag": [ask(json={"dataset": "{iri}", "keywords": ["tagged"]})],
    "POST /api/tag/hits": [ask(query_string={"q": "email"}, json={"owners": ["Walkers"], "status": "certified"})],
    "GET /api/notes": [url(), url(q="email")],
    "POST /api/notes": [ask(query_string={"overwrite": "true"}, data="dataset,description\n{iri},Imported\n")],
    "POST /notes": [ask(data=SHEET_FORM, content_type="multipart/form-data; boundary=cut")],
    "POST /api/v1/lineage/batch": [ask(json=[event("walk", [], ["{file}"])])],
    "POST /api/v1/lineage": [ask(json=event("walk", [], ["{file}"]))],
    "POST /workflowexecutions/insert": [ask(json=trace("walk", "{iri}", "{iri}"))],
    "GET /api/workflow-run": [url(run="walk")],
    "GET /api/lineage": [url(dataset="{iri}", direction=way) for way in ("up", "down")],
    "GET /api/lineage/export": [url(dataset="{iri}", format="dot")],
    "GET /api/lineage/operations": [url(dataset="{iri}"), url(id="run-1")],
    "GET /api/joins/path": [url(dataset="{iri}", to="open/report.csv")],
    "GET /api/sql-context": [url(q="Which tables have an email?"), url(q="zanzi")],
    "GET /api/search": [url(q="email"), url(q=""), url(q="zanzi")],
    "POST /api/search": [ask(json={"classes": ["kg:Dataset", "kg:Project", "kg:Agent", "kg:Operation"]})],
    "POST /api/versions/stable": [ask(json={"version": "{iri}"})],
    "PUT /api/rejection": [url(**FACT)],
    "DELETE /api/rejection": [url(**FACT)],
    "GET /api/groups/profile": [url(by="project", value="joint")],
    "POST /api/representations": [ask(json={"dataset": "{iri}", "name": "sorted", "transformation": "sort"})],
    "GET /api/groups": [url(by=by) for by in ("kg:project", "kg:catalog", "tag", "kg:upstream")],
}
BY_NAME = {f"{route.method} {route.path}": route for route in (*ROUTES, *PAGES)}


class Lake:
    def __init__(self, app, root, tokens):
        self.app, self.root, self.tokens = app, root, tokens

    def send(self, who, method, path, **options):
        headers = {"Authorization": f"Bearer {self.tokens[who]}"} if who else {}
        return self.app.test_client().open(path, method=method, headers=headers, **options)

    def call(self, who, name, request, dataset):
        node, (method, _, path) = NamedNode(f"{self.root.as_uri()}/{dataset}"), name.partition(" ")
        values = {"iri": node.value, "id": id_of(node), "file": f"{self.root}/{dataset}", "saved": "everything"}
        values["link"] = id_of(node, KG.column, NamedNode(f"{node.value}#column=email"))
        if name == "POST /dataset/anomalies":
            values["anomaly"] = self.send("member", "GET", "/api/anomalies").json["results"][0]["id"]
        if "<transaction>" in path:
            values["tx"] = self.send("member", "POST", "/api/transaction").json["id"]
        options = filled(request, values)
        given = filled(ARGUMENTS, values) | options.pop("path")
        if name == "DELETE /api/sessions":
            browser = self.app.test_client()
            csrf = re.search(r'csrf-token" content="(\w+)', browser.get("/sign-in").text)[1]
            browser.post("/sign-in", data={"csrf": csrf, "token": self.tokens["member"]})
        path = re.sub(r"<(?:\w+:)?(\w+)>", lambda found: quote(given.get(found[1], "x")), path)
        reply = self.send(who, method, path, **options)
        text = f"{reply.headers.get('Location')} {reply.get_data().decode(errors='replace')}"
        text = re.sub(r'(csrf(-token)?" \w+=")\w+', r"\1", text)
        # What the caller sent is theirs to know.
        for own in (values["link"], values["id"], node.value, quote(node.value, safe=""), f"{self.root}/{dataset}"):
            text = text.replace(own, "ASKED") if SECRET in dataset else text
        return reply.status_code, text

    def hidden_facts(self):
        """Not its log, which rightly grows when news of an open Dataset changes the version that a hidden run read."""
        # A write to an open Dataset also has those that resemble it scored again, in whichever Catalog they lie.
        query = """SELECT * { GRAPH ?g { ?s ?p ?o } FILTER REGEX(STR(?g), '^urn:kg:graph:zanzibar:(extr|push|infer)')
            FILTER (!(STRENDS(STR(?g), ':inferred') && ?p IN (kg:score, dct:created)
                && EXISTS { [] kg:similarityLink ?s })) }"""
        return sorted(map(str, self.send("root", "POST", "/sparql", data={"query": query}).json["results"]["bindings"]))


def filled(value, values):
    if isinstance(value, dict):
        return {key: filled(each, values) for key, each in value.items()}
    if isinstance(value, list):
        return [filled(each, values) for each in value]
    return (
        re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), value) if isinstance(value, str) else value
    )


def requests_for(name):
    if name in CALLS:
        return CALLS[name]
    route = BY_NAME.get(name)
    assert route, f"{name} is in the URL map but not in ROUTES, so nothing guards it"
    if route.access == "admin":
        return [ask()]
    needed = [each.name for each in route.parameters if each.required]
    known = route.method in ("GET", "DELETE") and set(needed) <= set(ARGUMENTS)
    assert known, f"say in CALLS how to call {name}, so that the walk can check it"
    wanted = [each.name for each in route.parameters if each.required or each.name in ("dataset", "q")]
    return [url(**{key: ARGUMENTS[key] for key in wanted if f"{key}>" not in route.path})]


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    """Alike and joinable tables on both sides, lineage through the hidden side, and a file that moved out of it."""
    home = tmp_path_factory.mktemp("walk").resolve()
    root, folder = home / "lake", StoreFolder(home / "store")
    people = "id,email\n" + "".join(f"{n},person{n}@example.org\n" for n in range(40))
    files = {
        "open/staff.csv": people,
        "open/report.csv": people + "40,last@example.org\n",
        "zanzibar/pay.csv": people.replace("id,", "zanzibar_id,"),
        "zanzibar/staff.csv": people,
        "zanzibar/moving.csv": "town\nOslo\nBergen\n",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    folder.create()
    folder.settings.write_text('[[rule]]\nmatch = "zanzibar/**"\nprojects = ["zanzibar-deal", "joint"]\n')
    staff, report, pay = ((root / name).as_uri() for name in list(files)[:3])
    with ExitStack() as held:
        owner = Owner(folder, StoreLock(folder).claim_ownership())
        held.callback(owner.close)
        client = held.enter_context(kg.connect(folder.path))
        app = owner.app

        def as_owner(method, path, **options):
            reply = app.test_client().open(path, method=method, environ_base={LOCAL: True}, **options)
            assert reply.status_code < 300, reply.text

        client.create_catalog("open", root / "open")
        for text in (people.replace("\n", ",gone\n"), people):  # a column that goes is an anomaly
            (root / "open/staff.csv").write_text(text)
            client.crawl(root)
        as_owner("POST", "/api/v1/lineage", json=event("zanzibar-early", [staff], [pay], sql={"query": "SELECT 1"}))
        client.create_catalog(SECRET, root / SECRET)
        (root / "zanzibar/moving.csv").rename(root / "open/moved.csv")
        client.crawl(root)
        sql = {"query": "INSERT INTO pay SELECT id AS zanzibar_id FROM staff"}
        as_owner("POST", "/api/v1/lineage", json=event("zanzibar-job", [staff], [], sql=sql))
        as_owner("POST", "/api/v1/lineage", json=event("zanzibar-job", [staff], [pay], sql=sql))
        as_owner("POST", "/api/v1/lineage", json=event("publish", [pay, staff], [report]))
        for location in ("", pay):  # the run moves once it has an output
            as_owner("POST", "/workflowexecutions/insert", json=trace("zanzibar-flow", staff, location))
        client.reject(staff, "kg:joinsWith", f"{pay}#column=email", column="email")
        client.add_term("Pay", definition="What staff are paid")
        client.tag(pay, column="zanzibar_id", terms="Pay")
        client.tag(pay, owners="zanzibar-team <desk@zanzibar.example>", status="certified")
        client.tag(staff, status="deprecated", successor=pay)
        client.tag(pay, keywords="zanzibar-tag", facets={"zanzibar": "yes"}, description="About zanzibar")
        for name, about in ((staff, staff), (pay, staff), ("zanzibar-notes", pay)):
            client.push(f"<{staff}> <urn:x:seen> true . <{about}> <urn:x:checked> true .", name=name)
        client.update(f"""INSERT DATA {{
            <{staff}> rdfs:seeAlso <{pay}> ; kg:project <urn:kg:project:joint> .
            <{staff}#column=id> kg:upstreamColumn <{pay}#column=zanzibar_id> .
            <{report}#column=id> kg:references <{staff}#column=id> .
            GRAPH <{pay}/notes> {{ <urn:x:a> <urn:x:note> "zanzibar" }}
            GRAPH <{staff}/notes> {{ <{staff}> <urn:x:note> "plain" }} }}""")
        as_owner("PUT", "/api/queries/everything", json={"text": QUERIES[1]})
        as_owner("GET", "/api/dataset", query_string={"dataset": pay})
        for dataset, name in ((staff, "c"), (pay, SECRET)):
            (home / "contract.yaml").write_text(CONTRACT.replace("id: c", f"id: {name}").replace("pay.", "report."))
            client.add_contract(dataset, home / "contract.yaml")
        client.change_catalog(SECRET, require="zanzibar-key")
        tokens = {
            "root": client.create_token("zanzibar-root", admin=True),
            "reader": client.create_token("reader", read="open"),
            "member": client.create_token("member", administer="open", read="default"),
        }
        made = Lake(app, root, tokens)
        assert made.call("member", "PUT /store/<path:name>", ask({"name": "own"}, **NOTE), "open/staff.csv")[0] == 201
        yield made


def url_map(lake):
    return sorted(lake.app.view_functions, key=lambda name: list(BY_NAME).index(name) if name in BY_NAME else -1)


def test_every_route_needs_a_token_and_the_right_kind(lake):
    for name in set(url_map(lake)) - NEED_NO_TOKEN:
        request = requests_for(name)[0]
        assert lake.call(None, name, request, "open/staff.csv")[0] == 401, name
        for who in {"admin": ("reader", "member"), "write": ("reader",)}.get(BY_NAME[name].access, ()):
            assert lake.call(who, name, request, "open/staff.csv")[0] == 403, name


def test_no_route_shows_or_changes_a_hidden_catalog(lake):
    before, faults = lake.hidden_facts(), []
    assert len(before) > 100
    for name in url_map(lake):
        requests = requests_for(name)
        for request in requests if BY_NAME[name].access != "admin" else ():
            own, hidden, absent = (
                lake.call("member", name, request, dataset)
                for dataset in ("open/staff.csv", "zanzibar/pay.csv", "zanzibar/absent.csv")
            )
            if own[0] >= 400:
                faults.append(f"{name} fails on the caller's own Dataset, so the walk proves nothing: {own}")
            for _, text in (own, hidden, absent):
                faults += [f"{name} shows {leak}" for leak in re.findall(f".{{0,80}}{SECRET}.{{0,40}}", text)[:1]]
            if hidden[0] != absent[0] or (hidden[0] >= 400 and hidden != absent):
                faults.append(f"{name} tells a hidden Dataset from none: {hidden} {absent}")
    assert not faults, "\n".join(faults)
    assert lake.hidden_facts() == before


def test_a_reader_of_one_catalog_sees_its_names_and_an_administrator_sees_all(lake):
    def labels(who):
        query = "SELECT ?l { VALUES ?c { kg:Project kg:Agent kg:Domain kg:Catalog } ?s a ?c ; rdfs:label ?l }"
        rows = lake.send(who, "GET", "/sparql", query_string={"query": query}).json["results"]["bindings"]
        return [row["l"]["value"] for row in rows]

    seen, everything = labels("reader"), labels("root")
    assert {"joint", "open", "https://tools.example/publish"} <= set(seen)
    assert len(seen) > 10
    assert not [label for label in seen if SECRET in label]
    assert (everything.count("joint"), everything.count("zanzibar-deal")) == (1, 1)
