"""The diagram of a Dataset's keys, and rejecting a join on its page."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def own(demo, tmp_path_factory):
    root = tmp_path_factory.mktemp("keys").resolve()
    for name in ("sightings.csv", "ringings.csv"):
        rows = "".join(f"tern {n % 12}x,{n + len(name)}.5\n" for n in range(30))
        (root / name).write_text(f"bird,{name[:4]}\n{rows}")
    (root / f"{MARKUP}.csv").write_text("nest_id,eggs\n" + "".join(f"N{n}q,{n}.5\n" for n in range(20)))
    (root / "chicks.csv").write_text("nest_id,grams\n" + "".join(f"N{n % 20}q,{n}.25\n" for n in range(50)))
    demo.client.crawl(root, jobs=1)


def test_the_diagram_names_each_key_and_leads_to_the_neighbour(page, own):
    page.goto("/dataset?iri=chicks.csv")
    diagram = page.get_by_role("group", name="Diagram of the keys of chicks.csv")
    expect(diagram.get_by_role("img", name=f"nest_id references nest_id in {MARKUP}.csv")).to_have_count(1)
    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.add(diagram.locator("text").first.evaluate("text => getComputedStyle(text).fill"))
    assert len(colours) == 2
    diagram.get_by_role("link").press("Enter")
    expect(page.get_by_role("img", name="nest_id is referenced by nest_id in chicks.csv")).to_have_count(1)


def test_a_measured_join_is_rejected_and_restored(page, demo, own):
    page.goto("/dataset?iri=sightings.csv&tab=related")
    page.get_by_role("button", name="Reject the join of bird with bird in ringings.csv").click()
    expect(page.get_by_role("status")).to_contain_text("Rejected")
    assert not demo.client.joins("ringings.csv").results
    page.goto("/dataset?iri=sightings.csv")
    page.get_by_role("link", name="kg:joinsWith").click()
    page.get_by_role("button", name="Lift the rejection").click()
    expect(page.get_by_role("status")).to_contain_text("lifted")
    assert [join.path for join in demo.client.joins("ringings.csv")] == ["sightings.csv"]


def test_a_key_of_several_columns_is_listed_and_explained(page, demo, tmp_path):
    plots = [f"{n // 6 + 1},{n % 6 + 1}" for n in range(30)]
    (tmp_path / "plots.csv").write_text("field_no,plot_no,area\n" + "".join(f"{plot},1.5\n" for plot in plots))
    (tmp_path / "sowings.csv").write_text("field_no,plot_no,seed\n" + "".join(f"{plot},2.5\n" for plot in plots * 2))
    demo.client.crawl(tmp_path, jobs=1)
    page.goto("/dataset?iri=plots.csv&tab=related")
    page.get_by_role("row").filter(has_text="(field_no, plot_no) ← (field_no, plot_no)").get_by_text("why?").click()
    expect(page.get_by_text("30 combinations")).to_be_visible()
