site_name: sklearn_linear_edu
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__
hooks: [docs/hooks.py]
extra_css: [site.css]
theme:
  name: material
  font: false
  features: [navigation.footer] # links to the previous and the next page
nav:
  - Home: index.md
  - Choosing an optimizer: optimizers.md
  - Losses and penalties: losses.md
  - Parameters: parameters.md
  - Tuning the penalty: tuning.md
  - Modelling rates: rates.md
  - Coming from scikit-learn: from_sklearn.md
  - Warnings: warnings.md
  - A course, topic by topic: course.md
  - Lessons: [] # docs/hooks.py lists them
  - Playgrounds: playground.md
  - Gallery: gallery.md
  - Derivations: derivations.md
  - Experiments and plots: experiments.md
  - Uncertainty and priors: inference.md
  - Large data: large_data.md
  - Performance: performance.md
  - Reliability: reliability.md
  - Architecture: architecture.md
  - API reference: api.md
  - Changelog: CHANGELOG.md
markdown_extensions:
  - attr_list
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            filters: ["!^_"]
            show_bases: false
            show_root_heading: true
            show_source: false
            show_root_full_path: false
            separate_signature: true
