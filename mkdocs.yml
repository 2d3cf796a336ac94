site_name: lake-kg
hooks: [scripts/site_hooks.py]
theme: {name: readthedocs, highlightjs: false}
use_directory_urls: false
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
nav:
  - index.md
  - Tutorials: [tutorial.md, semantic-web.md, operating.md]
  - Guides:
      - crawling.md
      - formats.md
      - search.md
      - queries.md
      - pushing.md
      - inference.md
      - joins.md
      - lineage.md
      - capture.md
      - health.md
      - access.md
  - Reference: [reference.md, api.md, ontology.md, limits.md]
  - Design: [model.md, architecture.md, performance.md]
