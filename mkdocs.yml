site_name: sklearn_linear_edu
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__
validation:
  anchors: warn # which fails a strict build
hooks: [docs/hooks.py]
extra_css: [site.css]
theme:
  name: material
  font: false
  features: [navigation.footer] # links to the previous and the next page
nav:
  - Getting started: index.md
  - The course:
      - Overview: course.md
      - Lessons: [] # docs/hooks.py lists them
      - Playgrounds: playground.md
      - Gallery: gallery.md
      - Derivations: derivations.md
  - Guides:
      - Tuning the penalty: tuning.md
      - Modelling rates: rates.md
      - Reporting coefficients: inference.md
      - Posteriors and priors: posteriors.md
      - Losses and penalties: losses.md
      - Choosing an optimizer: optimizers.md
      - Writing an optimizer: own_optimizer.md
      - Experiments and plots: experiments.md
      - Large data: large_data.md
      - Coming from scikit-learn: from_sklearn.md
  - Reference:
      - Warnings: warnings.md
      - Parameters: parameters.md
      - The plots: plots.md
      - Conversions: conversions.md
      - Glossary: glossary.md
      - API: api.md
      - Changelog: CHANGELOG.md
  - Internals:
      - How a fit converges: convergence.md
      - How errors are computed: standard_errors.md
      - Details of losses and penalties: loss_details.md
      - Architecture: architecture.md
      - Performance: performance.md
      - Reliability: reliability.md
markdown_extensions:
  - attr_list
  - pymdownx.superfences
  - pymdownx.arithmatex:
      generic: true
plugins:
  # Words end at quotes and = too, or a pasted warning that says optimizer="auto" would match nothing.
  - search:
      separator: '[\s\-,:=()\[\]"'']+|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            filters: ["!^_"]
            extensions: [docs/signature_defaults.py]
            show_bases: false
            show_root_heading: true
            show_source: false
            show_root_full_path: false
            separate_signature: true
