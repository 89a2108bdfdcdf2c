site_name: AgentDescent
exclude_docs: examples/
validation: { omitted_files: warn, unrecognized_links: warn, anchors: warn }

theme:
  name: material
  font: false # it would be fetched from another site
  features: [navigation.sections, content.code.copy]

extra:
  polyfills: [assets/iframe-worker.js] # with none of this name, the theme fetches one

markdown_extensions:
  - tables
  - toc: { permalink: true }
  - pymdownx.superfences

plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_if_no_docstring: true
            show_source: false
            docstring_options: { warnings: false }
            filters: public

nav:
  - index.md
  - A prompt: [tutorial.md, init.md, data.md, prompts.md, models.md, scorers.md, plan.md]
  - An agent: [your-agent.md, agents.md, gateway.md, parts.md, metrics.md]
  - A skill: [skills.md, folders.md]
  - The result: [report.md, reuse.md, guarantees.md]
  - A plugin: [writing-a-plugin.md, abilities.md, architecture.md]
  - Reference:
      - cli.md
      - config.md
      - In code: [python.md, dspy.md, cluster.md, reference.md]
      - Edits: [strategies.md, document.md, reflector.md]
      - Optimizers: [optimizers.md, credit.md, credit-model.md, policies.md]
      - Ports:
          - ports/gepa.md
          - ports/skillopt.md
          - ports/evoskill.md
          - ports/promptbreeder.md
          - ports/rzero.md
          - ports/adas.md
          - ports/dgm.md
          - ports/godel.md
      - stored-runs.md
  - Benchmarks:
      - benchmarks/index.md
      - benchmarks/small.md
      - benchmarks/gain.md
      - benchmarks/speed.md
      - benchmarks/faults.md
      - benchmarks/reuse.md
      - benchmarks/policies.md
      - benchmarks/estimates.md
      - benchmarks/real-models.md
      - benchmarks/strong-reflector.md
      - benchmarks/agents.md
      - benchmarks/triggering.md
      - benchmarks/report.md
