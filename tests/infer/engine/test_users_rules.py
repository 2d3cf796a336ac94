import pytest

from kg.infer.reasoner import tasks
from kg.infer.reasoner.loader import UsersRule, parsed
from kg.model.errors import BadInput


def problems(store):
    return {rule.name: rule.problem for rule in store.reasoner.listed() if rule.problem}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("SELECT * { ?s ?p ?o }", "not a CONSTRUCT"),
        ("CONSTRUCT { ?s kg:facet [ kg:key 'a' ] } { ?s a ?o }", "one kg:value"),
        ("CONSTRUCT { ?s kg:owner [ a ?o ] } { ?s a ?o }", "blank node"),
        ("CONSTRUCT { ?s kg:term ?t } { ?s a ?o BIND(UUID() AS ?t) }", "each time"),
        ("CONSTRUCT { ?s a ?o } { ?s ?p ?o FILTER NOT EXISTS { ?o ?p ?s } }", "negation"),
        ("CONSTRUCT { ?s a ?o } { ?s ?p ?o FILTER (false = EXISTS { ?o ?p ?s }) }", "negation"),
        ("CONSTRUCT { ?s a ?o } { ?s ?p ?o minus { ?o ?p ?s } }", "negation"),
        ("CONSTRUCT { ?s a ?o } { ?s ?p ?o OPTIONAL { ?o ?p ?x } }", "negation"),
        ("CONSTRUCT { ?s a ?o } { ?s ?p ?o } LIMIT 1", "LIMIT"),
        ("CONSTRUCT { ?s a ?o } { ?s ?p ?o FILTER (RAND() < 0.5) }", "each time"),
        ("CONSTRUCT { ?s a ?typo } { ?s ?p ?o }", r"\?typo"),
        ("CONSTRUCT { ?s kg:current ?o } { ?s ?p ?o }", "kg:current"),
        ("CONSTRUCT { ?s a }", "syntax error at line 1"),
    ],
)
def test_a_rule_that_could_not_be_kept_true_is_refused_with_the_reason(text, reason):
    with pytest.raises(BadInput, match=reason):
        parsed("rule", text)


def test_adding_changing_and_removing_a_file_applies_to_what_is_stored(lake):
    lake.add(':a :rows 5 ; :tag [] . :b :rows 50 ; :note "minus"@en'.replace("[]", ":t"))
    rule = "CONSTRUCT { ?d kg:term :Big } WHERE { ?d :rows ?n. FILTER(?n>%d) %s }"
    lake.rule("big", rule % (10, 'FILTER EXISTS { ?d :note "minus"@en } # no OPTIONAL here\n'))
    lake.store.writer.catch_up()
    assert lake.holds(":b kg:term :Big") and lake.lacks(":a kg:term :Big")
    path = lake.rule("big", rule % (1, "?d :tag ?t VALUES ?t { :t :u }"))
    lake.add(":Big rdfs:subClassOf :Notable")
    assert lake.holds(":a kg:term :Big, :Notable") and lake.lacks(":b kg:term :Big")
    why = lake.store.explainer.explain(lake.store.view(), lake.read(":a kg:term :Big")[0])
    assert (why.rule, why.evidence[0]) == ("rules/big.rq", "<urn:x:a> <urn:x:rows> 5")
    path.unlink()
    lake.store.writer.catch_up()
    assert lake.lacks(":a kg:term :Big, :Notable")


def test_a_runaway_or_crashing_rule_is_set_aside_and_the_others_go_on(lake):
    lake.store.folder.settings.write_text("[query]\ntimeout = 1")
    lake.rule("sound", "CONSTRUCT { ?b :child ?a } { ?a :parent ?b }")
    lake.rule("endless", "CONSTRUCT { ?z a :Odd } { ?z :parent ?y . ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }")
    lake.rule("deep", "CONSTRUCT { ?a a :A } " + "{" * 50_000 + "}" * 50_000)
    lake.add(":a :parent :b")
    assert lake.holds(":b :child :a") and lake.lacks(":a a :Odd")
    assert set(problems(lake.store)) == {"rules/endless.rq", "rules/deep.rq"}
    assert "suspended" in problems(lake.store)["rules/endless.rq"]
    lake.rule("endless", "CONSTRUCT { ?z a :Odd } { ?z :parent ?y }")
    lake.store.writer.catch_up()
    assert lake.holds(":a a :Odd")


SOUND = "CONSTRUCT { ?b :child ?a } { ?a :parent ?b }"


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ("FILTER (kg:deviation(?b) > 1)", "it calls kg:deviation, which rules cannot"),
        ('FILTER kg:textScore(?b, "x")', "it calls kg:textScore"),
        ("BIND (IF(?b = 1, 2, <urn:x:half>(?b)) AS ?c)", "it calls urn:x:half"),
        ("FILTER (xsd:integer(?a, ?b))", "it c"),
    ],
)
def test_a_rule_that_calls_a_function_that_rules_lack_is_refused(condition, reason):
    text = "CONSTRUCT { ?a a <urn:x:A> } { ?a <urn:x:parent> ?b %s }"
    problem = tasks.check(None, UsersRule("rules/r.rq", text % condition), None).problem
    assert problem.startswith(reason) and "Use SPARQL's own functions" in problem
    assert tasks.check(None, UsersRule("rules/r.rq", text % "FILTER (xsd:integer(?b) > 1)"), None).problem is None


def test_a_rule_that_fails_as_it_runs_is_the_one_that_is_named(lake, monkeypatch):
    lake.add(":a :parent :b")
    monkeypatch.setattr(lake.store.reasoner, "checked", lambda file: file)
    lake.rule("first", SOUND)
    lake.rule("second", "CONSTRUCT { ?a a :Odd } { ?a :parent ?b FILTER :odd(?b) }")
    lake.store.writer.catch_up()
    ((name, problem),) = problems(lake.store).items()
    assert name == "rules/second.rq" and "it failed" in problem and lake.holds(":b :child :a")


def test_a_rule_that_ends_its_worker_takes_no_other_with_it(lake, monkeypatch):
    in_worker = lake.store.reasoner.in_worker

    def dying(task, request, *rest, **options):
        if task is tasks.derive and any(rule.name == "rules/second.rq" for rule in request.rules):
            raise BadInput("it ran out of memory")
        return in_worker(task, request, *rest, **options)

    monkeypatch.setattr(lake.store.reasoner, "in_worker", dying)
    lake.rule("first", SOUND)
    lake.rule("second", "CONSTRUCT { ?a a :Odd } { ?a :parent ?b }")
    lake.add(":a :parent :b")
    assert set(problems(lake.store)) == {"rules/second.rq"} and lake.holds(":b :child :a")
