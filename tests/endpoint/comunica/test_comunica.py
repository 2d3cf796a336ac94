"""Comunica joins our endpoint with a second source."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow
QUERY = """PREFIX kg: <https://w3id.org/lake-kg#>
SELECT ?path ?rows ?steward {
  ?dataset <urn:example:steward> ?steward ; kg:path ?path ; kg:current ?version . ?version kg:rowCount ?rows
}"""


def test_one_query_joins_the_catalog_and_a_local_file(program, serve, client, write, read_here, tmp_path):
    comunica = program("comunica-sparql-file", f"{sys.prefix}/comunica/node_modules/.bin")
    http = serve()
    client.crawl(root := write({"herd.csv": "breed,n\nsuri,3\nhuacaya,4\n", "hay.csv": "field,bales\nnorth,9\n"}))
    stewards = tmp_path / "stewards.ttl"
    stewards.write_text(f'<{(root / "herd.csv").as_uri()}> <urn:example:steward> "the farm" .')
    words = [comunica, f"sparql@{http.base_url.join('/sparql')}", stewards, "-q", QUERY]
    done = subprocess.run(
        [*words, "-t", "application/sparql-results+json"], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    rows = [
        {name: term["value"] for name, term in row.items()} for row in json.loads(done.stdout)["results"]["bindings"]
    ]
    assert rows == [{"path": "herd.csv", "rows": "2", "steward": "the farm"}]
