# The demo. It needs no data and no network, and runs the method of each paper.
description: Synthetic walkers, seen from three of CASIA-B's views.
dataset:
  synthetic:
    subjects: 20
    views: [018, 054, 090]
    frames: 58

experiments:
  same-view:
    description: Four normal walks are enrolled, and probed from the same view.
    protocol:
      views: same
      gallery: &gallery {condition: nm, take: 01..04}
      probes: &probes
        normal: {condition: nm, take: 05..06}
        bag: {condition: bg}
        coat: {condition: cl}
    methods:
      [gei-nn, gei-centred, outline-nn, gei-lda, correlation-curves, gge, tlpp, pretrained,
       recommended]
    figures: [rank1, cmc, roc, confusions, curves]

  cross-view:
    description: >-
      One view is enrolled and each other view probes it. Half the walkers train and the others
      are tested, then the reverse.
    protocol:
      views: different
      training_subjects: half
      swap: true
      gallery: *gallery
      probes: *probes
    methods:
      [gei-nn, gei-centred, outline-nn, gei-lda, svd-vtm, sparse-vtm, m2lpp-sl, mkmlpp-sl,
       pretrained, recommended]
    figures: [rank1, cmc, det, views, transformed, similarity]

  view-sets:
    description: Each walk's three views are matched as one set.
    protocol:
      sets_across: view
      gallery: *gallery
      probes: *probes
    methods: [min-fusion, msr, grassmann-cc, gge]
    figures: [rank1]
