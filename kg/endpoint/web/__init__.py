"""Lists the web pages. They are routes like any other, but left out of the API's description.

To add a page, write a route that returns `render(call, template, **values)`, and list it in `PAGES`. List it also in
`tests/web/test_accessibility.py`, which checks it with axe-core and by keyboard.

- A template extends `base.html`, whose blocks are `title`, `width` (`wide` or `narrow`), `content`, `styles` and
  `scripts`. It has `caller`, `request`, `url(path, **parameters)`, `static(name)` and the filters of `formatting.py`.
- `macros.html` has `link(iri, label, page)` and `dataset(iri, label)`, the only ways to link an IRI; `csrf()` for each
  form that posts; `when(time)`; and `refused(error)`, which leaves out advice on commands. Give an error a
  `page_remedy` to name a control instead.
- A form replies with `see(address, "Saved.")`, and may first `ask(call, question, consequence, button, back)`.
  `command("crawl FOLDER")` gives a `kg` command that reaches the served store.
- Inline scripts and styles are refused, unless `render` is given `allow`. For requests other than GET, `kg.js` has
  `kg.fetch` and `kg.csrfHeaders`.

To upgrade YASQE, Cytoscape or dagre, change `static/vendor/pins.toml` and run `python scripts/refresh_vendor.py`.
`python scripts/take_screenshots.py` renews the README's pictures.
"""

from kg.endpoint.web import (
    access,
    account,
    anomaly_form,
    dataset,
    documents,
    editing,
    glossary,
    home,
    lineage,
    model,
    notes,
    personal,
    processes,
    push,
    query,
    rendering,
    resource,
    search,
    sign_in,
    suggestions,
)

PAGES = (
    *rendering.routes,
    *sign_in.routes,
    *account.routes,
    *access.routes,
    *lineage.routes,
    *processes.routes,
    *query.routes,
    *resource.routes,
    *model.routes,
    *push.routes,
    *home.routes,
    *documents.routes,
    *search.routes,
    *dataset.routes,
    *anomaly_form.routes,
    *editing.routes,
    *glossary.routes,
    *notes.routes,
    *suggestions.routes,
    *personal.routes,
)
