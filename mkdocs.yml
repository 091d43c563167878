site_name: nce
site_description: Noise-contrastive estimation
site_dir: build/site
use_directory_urls: false
exclude_docs: requirements.txt
hooks: [scripts/site_hooks.py]

# A dead link, a dead anchor, or a page that the menu lacks fails the build.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /project/

theme:
  name: material
  font: false # the theme's fonts would come from another host
  features: [content.code.copy, navigation.footer, search.highlight]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as when a page is read in the repository.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false # the sources are read, so the site needs no build
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/density.md
      - tutorials/counts.md
      - tutorials/lattice.md
      - tutorials/points.md
      - tutorials/symptoms.md
      - tutorials/contacts.md
      - tutorials/anomalies.md
      - tutorials/embeddings.md
      - tutorials/texts.md
      - tutorials/photos.md
      - tutorials/recordings.md
      - tutorials/filters.md
  - Guides:
      - Install: guides/install.md
      - Fit a density: guides/fit.md
      - Fit a regression: guides/regression.md
      - Choose a model: guides/choose.md
      - A gallery of models: guides/gallery.md
      - Fit your own function: guides/own-model.md
      - Change the noise: guides/noise.md
      - Cluster embeddings: guides/cluster.md
      - Find states: guides/states.md
      - Train an image model: guides/images.md
      - Use a saved model: guides/saved-models.md
      - Act on a warning: guides/warnings.md
      - Use it from R: guides/r.md
      - Call it from C: guides/c.md
      - Run on a GPU: guides/gpu.md
      - Run on many machines: guides/mpi.md
  - Reference:
      - Commands:
          - reference/commands.md
          - reference/fit.md
          - reference/lattices.md
          - reference/points.md
          - reference/compare.md
          - reference/sample.md
          - reference/predict.md
          - reference/cluster.md
          - reference/images.md
          - reference/states.md
          - reference/info.md
          - reference/embed.md
      - reference/options.md
      - reference/models.md
      - reference/files.md
      - reference/limits.md
      - reference/python.md
      - reference/python-api.md
      - The C API:
          - Overview: reference/c-api.md
          - project/include/nce/nce.h.md
          - project/include/nce/context.h.md
          - project/include/nce/table.h.md
          - project/include/nce/result.h.md
          - project/include/nce/entries.h.md
          - project/include/nce/options.h.md
          - project/include/nce/fit.h.md
          - project/include/nce/fields.h.md
          - project/include/nce/cluster.h.md
          - project/include/nce/images.h.md
          - project/include/nce/recording.h.md
          - project/include/nce/states.h.md
          - project/include/nce/ranks.h.md
          - project/include/nce/io.h.md
          - project/include/nce/report.h.md
      - reference/results.md
      - reference/benchmarks.md
  - Methods:
      - methods/nce.md
      - methods/likelihood.md
      - methods/simulation.md
      - methods/inference.md
      - methods/estimators.md
      - methods/graphs.md
      - methods/fields.md
      - methods/missing.md
      - methods/networks.md
      - methods/clustering.md
      - methods/images.md
      - methods/states.md
      - methods/experiments.md
  - The project:
      - architecture.md
      - project/CONTRIBUTING.md
      - project/CHANGELOG.md
