from kg.endpoint.routes import ROUTES
from kg.endpoint.web import PAGES


def test_every_route_is_found_though_rules_are_compiled_on_first_use(serve):
    http = serve()
    for route in (*ROUTES, *PAGES):
        assert route.method in http.options(route.path).headers["Allow"], route.path


def test_an_unknown_path_and_a_wrong_method_are_told_apart(serve):
    http = serve()
    assert [http.get(path).status_code for path in ("/nowhere", "/api/nowhere", "/api/lineage/nowhere")] == [404] * 3
    refused = http.delete("/api/search")
    assert refused.status_code == 405 and {"GET", "POST"} <= set(refused.headers["Allow"].split(", "))
