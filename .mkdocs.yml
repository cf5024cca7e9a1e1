site_name: pdfclust
theme: readthedocs
use_directory_urls: false
nav:
  - Quick start: index.md
  - Guide:
      - Clustering: guide.md
      - Explaining a fit: diagnostics.md
      - Density estimation: density.md
      - Mixed estimators: mixed-estimators.md
      - Larger than memory: dask.md
      - Coming from another tool: migration.md
  - Methods:
      - The clusterer: methods.md
      - Cell weights: loglinear.md
      - Simulation study: simulation.md
  - Reference:
      - API: api.md
      - Command line: command-line.md
      - Saved models: saved-models.md
      - Figures: figures.md
      - Limits: limits.md
      - Map of the code: code.md
      - Changelog: changelog.md
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false}
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
