site_name: fastmc
strict: true
theme: readthedocs
markdown_extensions:
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: { warnings: false }
            show_root_heading: true
            show_source: false
nav:
  - index.md
  - coming-from.md
  - integrals.md
  - methods.md
  - functions.md
  - simulation.md
  - distributions.md
  - samples.md
  - rejection.md
  - bayes.md
  - shrinkage.md
  - chains.md
  - sweeps.md
  - arrays.md
  - command-line.md
  - files.md
  - performance.md
  - architecture.md
  - reference.md
