import asyncio
import sys

import pytest
from mcp import Client, StdioServerParameters

import kg

pytestmark = pytest.mark.slow
RUN = """@prefix kg: <https://w3id.org/lake-kg#> .
<urn:t:run> a kg:Operation ; kg:status "completed" ; kg:input <{0}/customers.csv> ; kg:output <{0}/orders.csv> ."""


def test_an_agent_reads_what_its_token_may_and_writes_nothing(serve, client, write):
    ids = [f"C{number:03}" for number in range(40)]
    root = write(
        {
            "shop/customers.csv": "customer_id,email\n" + "".join(f"{key},{key}@example.org\n" for key in ids),
            "shop/orders.csv": "order_id,customer_id\n" + "".join(f"{n},{key}\n" for n, key in enumerate(ids * 2)),
            "staff/customers_complaints.csv": "email\na@example.org\nb@example.org\n",
        }
    )
    url = str(serve().base_url)
    client.create_catalog("shop", root / "shop")
    client.crawl(root)
    client.push(RUN.format((root / "shop").as_uri()))
    with kg.connect(url, token=client.create_token("steward", write="shop")) as steward:
        steward.add_term("Order", definition="One sale")
        steward.tag("orders.csv", terms="Order")
    environment = {"KG_URL": url, "KG_TOKEN": client.create_token("agent", read="shop")}

    async def converse():
        server = StdioServerParameters(command=sys.executable, args=["-m", "kg", "mcp"], env=environment)
        async with Client(server) as agent:

            async def ask(tool, **arguments):
                reply = await agent.call_tool(tool, arguments)
                return reply.content[0].text if reply.is_error else reply.structured_content

            assert all(tool.annotations.read_only_hint for tool in (await agent.list_tools()).tools)
            found = [hit["path"] for hit in (await ask("search", text="customers"))["results"]]
            assert found[0] == "shop/customers.csv"
            assert "staff/customers_complaints.csv" not in found
            context = await ask("sql_context", question="How many orders has each customer with complaints?")
            assert {table["alias"] for table in context["tables"]} == {"customers", "orders"}
            assert [join["condition"] for join in context["joins"]] == [
                '"orders"."customer_id" = "customers"."customer_id"'
            ]
            assert (await ask("show", dataset="orders.csv"))["columns"][1]["name"] == "customer_id"
            assert "customers_complaints.csv" in await ask("show", dataset="customers_complaints.csv")
            assert "shop/customers.csv" in {n["path"] for n in (await ask("lineage", dataset="orders.csv"))["nodes"]}
            assert (await ask("joins", dataset="orders.csv"))["results"][0]["foreign_key"]
            assert (await ask("glossary", words="sale"))["results"][0]["label"] == "Order"
            assert (await ask("glossary", term="order"))["carriers"][0]["path"] == "shop/orders.csv"
            assert (await ask("readers", dataset="shop/customers.csv"))["total"] == 1
            assert "terms" in {each["note"] for each in (await ask("note_changes", dataset="orders.csv"))["results"]}
            assert "personal-data" in {query["name"] for query in (await ask("saved_queries"))["results"]}
            personal = await ask("run_saved_query", name="personal-data", parameters={"limit": 10})
            assert [row["path"] for row in personal["rows"]] == ["shop/customers.csv"]
            assert (personal["total"], personal["truncated"]) == (1, False)
            for most, given, total in ((1, {}, 2), (5, {"limit": 1}, None)):
                cut = await ask("run_saved_query", name="stale-data", parameters={"age": "-P1D"} | given, max_rows=most)
                assert (len(cut["rows"]), cut["total"], cut["truncated"]) == (1, total, True)
            paths = await ask("sparql", query="SELECT ?path { ?d kg:path ?path } ORDER BY ?path", max_rows=1)
            assert paths == {"rows": [{"path": "shop/customers.csv"}], "total": 2, "truncated": True}
            empty = await ask("sparql", query="SELECT * { ?d kg:colum ?c }")
            assert (empty["rows"], len(empty["hints"])) == ([], 1) and "kg:column?" in empty["hints"][0]
            blank = await ask("sparql", query="SELECT ?pth { ?d kg:path ?path }")
            assert blank["rows"] and "Did you mean ?path?" in blank["hints"][0]
            denied = await ask("sparql", query='ASK { ?d kg:path ?p FILTER(?p = "x") }', why=True)
            assert denied["answer"] is False and 'FILTER(?p = "x")' in denied["hints"][0]
            assert "expected SELECT" in await ask("sparql", query="DELETE WHERE { ?s ?p ?o }")

    asyncio.run(converse())
    assert len(client.query("personal-data")) == 2
