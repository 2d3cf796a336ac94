"""A score between readable Datasets owes nothing to what another Catalog holds."""

import pytest

pytestmark = pytest.mark.usefixtures("read_here")


def test_a_hidden_value_does_not_move_a_score(client, write):
    def table(*birds):
        return "bird\n" + "".join(f"{each}\n" for each in birds)

    root = write({"open/a.csv": table("avocet", "bittern"), "open/b.csv": table("avocet", "curlew")})
    client.create_catalog("closed", root / "closed")
    scores = []
    for bird in ("dunlin", "avocet"):
        client.crawl(write({"closed/c.csv": table(bird, "egret")}))
        scores += [each.score for each in client.similar("a.csv") if each.path == "open/b.csv"]
    assert len(scores) == 2 and 0 < scores[0] == scores[1] < 1
