# Not run on the real data: tested on synthetic walkers in this layout. See docs/opengait.md.
# The subjects of the official probes are withheld, so this is OpenGait's local evaluation. Its
# rates are not comparable with those of the submission server, which papers report.
description: GREW, 26,000 subjects filmed in the wild, as OpenGait evaluates it locally.
dataset:
  layout: grew
  opengait_conditions: true

experiments:
  local:
    description: One of each test subject's two labelled walks is enrolled, and the other probes.
    protocol:
      training_subjects: "*train"
      gallery: {condition: "01"}
      probes:
        all: {condition: "02"}
      rank_by: template
      unenrolled: miss
    methods: [gei-nn, gei-centred, outline-nn, pretrained, recommended]
    plots: {table_metrics: [rank1, rank5]}
