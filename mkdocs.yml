site_name: regpoly
site_description: Regularised polynomial regression that ends in an equation
# So that the pages also link to each other when opened as files.
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections, navigation.footer]
extra_css: [style.css]
hooks: [docs/hooks.py]
exclude_docs: "*.py*"

nav:
  - Start: index.md
  - Tutorial: tutorial.md
  - Guides:
      - calibration.md
      - response-surface.md
      - forecast.md
      - scikit-learn.md
  - Topics:
      - adaptive.md
      - model.md
      - adequacy.md
      - robust.md
      - many.md
      - files.md
      - export.md
      - plots.md
      - scale.md
  - Reference:
      - api.md
      - reference.md
      - method.md
      - benchmarks.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            # Model's methods and the plots' docstrings are put together on import.
            force_inspection: true
            extensions: [docs/hooks.py]
            docstring_style: numpy
            docstring_section_style: list
            docstring_options:
              warnings: false
            filters: ["!^_", "!^of$"]
            heading_level: 3
            members: false
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
