# Not run on the real data: tested on synthetic walkers in this layout. See docs/opengait.md.
description: OU-MVLP, 10,307 subjects from 14 views, as OpenGait evaluates it.
dataset:
  layout: ou-mvlp

experiments:
  standard:
    description: The odd subjects up to 10305 train, and the other 5,154 are tested across views.
    protocol:
      views: different
      training_subjects: 00001..10305..2
      gallery: {take: "01"}
      probes:
        normal: {take: "00"}
      # Many subjects lack some views. `ignore` gives the rates "excluding invalid probes".
      unenrolled: miss
    methods: [gei-nn, gei-centred, outline-nn, pretrained, recommended]
