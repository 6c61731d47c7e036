# Every experiment that needs only GEIs. The casia-b study adds to these.
description: CASIA-B as ready-made GEIs.
dataset:
  layout: casia-b-gei

settings:
  sparse-vtm-image: {method: sparse-vtm, matching: image}
  sparse-vtm-overlap: {method: sparse-vtm, matching: overlap}
  m2lpp-sl-pixels: {method: m2lpp-sl, start: pixels}
  m2lpp-fixed-pixels: {method: m2lpp-fixed, start: pixels}

experiments:
  cross-view:
    description: >-
      Four normal walks of one view are enrolled, and each other view probes them. Half the
      subjects train and the others are tested, then the reverse.
    protocol: &cross-view
      views: different
      training_subjects: half
      swap: true
      gallery: &gallery {condition: nm, take: 01..04}
      probes: &probes
        normal: {condition: nm, take: 05..06}
        bag: {condition: bg}
        coat: {condition: cl}
    methods:
      [gei-nn, gei-centred, outline-nn, gei-lda, grassmann-cc, gge, svd-vtm, sparse-vtm, m2lpp-sl,
       mkmlpp-sl, pretrained, recommended]

  zero-shot:
    description: >-
      As cross-view, with no training subjects. Every subject is enrolled from one view, and a
      method learns from that gallery alone.
    protocol:
      views: different
      gallery: *gallery
      probes: *probes
    methods: [gei-nn, gei-centred, outline-nn, gei-lda, pretrained, recommended]

  # Grassmann graph embedding

  view-set-same:
    description: Sets of all 11 views. Four random normal walks are enrolled and two are probes.
    protocol: &view-sets
      sets_across: view
      random_takes: 4
      repeats: 5
      gallery: {condition: nm}
      probes:
        normal: {condition: nm}
    methods: &grassmann [gei-centred, outline-nn, pretrained, msr, min-fusion, grassmann-*, gge-*]
    figures: [rank1]

  view-set-mixed:
    description: The enrolled and probe sets share three of their five views.
    protocol:
      <<: *view-sets
      gallery: {condition: nm, view: ["018", "036", "054", "090", "126"]}
      probes:
        normal: {condition: nm, view: ["018", "054", "090", "108", "144"]}
    methods: *grassmann
    figures: [rank1]

  view-set-interpolated:
    description: The sets share no view, but each probe view is next to an enrolled one.
    protocol:
      <<: *view-sets
      gallery: {condition: nm, view: ["018", "054", "090", "144"]}
      probes:
        normal: {condition: nm, view: ["000", "036", "072", "126"]}
    methods: *grassmann
    figures: [rank1]

  view-set-extrapolated:
    description: Views from the front are enrolled, and views from behind are probes.
    protocol:
      <<: *view-sets
      gallery: {condition: nm, view: 000..054}
      probes:
        normal: {condition: nm, view: 108..162}
    methods: *grassmann
    figures: [rank1]

  view-set-covariates:
    description: Sets of all 11 views. Normal walks are enrolled, and probes have a bag or a coat.
    protocol:
      sets_across: view
      gallery: {condition: nm, take: 01..04}
      probes:
        bag: {condition: bg}
        coat: {condition: cl}
    methods: *grassmann
    figures: [rank1]

  # View transformation

  vtm-views:
    description: View transformation, with normal walks of each view against every other view.
    protocol: &view-pairs
      <<: *cross-view
      probes:
        normal: &normal {condition: nm, take: 05..06}
    methods: [gei-nn, gei-centred, outline-nn, pretrained, svd-vtm*, sparse-vtm*]
    figures: [rank1, per-view, view-difference, transformed]
    plots: {probe_views: ["054", "090", "126"]}

  vtm-side-gallery:
    description: The side view is enrolled, and each view from 36° to 144° probes it.
    protocol:
      <<: *view-pairs
      gallery: &side-gallery {condition: nm, take: 01..04, view: "090"}
      probes:
        "036": {<<: *normal, view: "036"}
        "054": {<<: *normal, view: "054"}
        "072": {<<: *normal, view: "072"}
        "108": {<<: *normal, view: "108"}
        "126": {<<: *normal, view: "126"}
        "144": {<<: *normal, view: "144"}
    methods: [gei-nn, gei-centred, outline-nn, pretrained, svd-vtm, sparse-vtm, sparse-vtm-literal]
    figures: [cmc]

  vtm-same-view:
    description: Sparse codes against GEIs, where the view does not change.
    protocol: {<<: *view-pairs, views: same}
    methods: [gei-nn, gei-centred, outline-nn, pretrained, sparse-vtm]
    figures: [cmc]

  vtm-estimated-view:
    description: As vtm-views, but each probe's view is estimated from its GEI.
    protocol: {<<: *view-pairs, probe_view_given: false}
    methods: [gei-centred, outline-nn, pretrained, svd-vtm, sparse-vtm]
    figures: [rank1]

  vtm-dictionary-size:
    description: Accuracy against the number of atoms, with the side view enrolled.
    protocol: &to-side-view {<<: *view-pairs, gallery: *side-gallery}
    methods: [outline-nn, sparse-vtm, sparse-vtm-literal]
    sweep: {atoms: [10, 20, 30, 40, 50, 60, 70, 80]}

  vtm-patch-size:
    description: Accuracy against the pixels in a patch, with the side view enrolled.
    protocol: *to-side-view
    methods: [outline-nn, sparse-vtm, sparse-vtm-literal]
    sweep: {patch_size: [16, 36, 80, 128, 256, 512, 1024, 2048, 4096]}

  # Multi-view locality-preserving projection

  multi-view-lpp:
    description: >-
      Unsupervised projections, trained on unpaired samples in random order, with the cross-view
      similarity learned or held fixed.
    protocol: *view-pairs
    methods: [gei-nn, gei-centred, outline-nn, pretrained, m2lpp-*, mkmlpp-*]
    figures: [rank1, view-difference, convergence, similarity]
