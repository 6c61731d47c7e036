# The experiments of casia-b-gei in their papers' own sizes and splits, the standard splits, and
# those that need frames. `--only standard-74` runs the standard benchmark alone.
study: casia-b-gei
description: CASIA-B, 124 subjects from 11 views, walking normally, with a bag and in a coat.
dataset:
  layout: casia-b

experiments:
  standard-74:
    description: Subjects 001 to 074 train, and the other 50 are tested across views.
    protocol: &standard
      views: different
      training_subjects: 001..074
      gallery: {condition: nm, take: 01..04}
      probes:
        normal: {condition: nm, take: 05..06}
        bag: {condition: bg}
        coat: {condition: cl}
      # As in OpenGait, a probe is a miss where its subject lacks the gallery's view.
      unenrolled: miss
    methods: &papers
      [gei-nn, gei-centred, outline-nn, correlation-curves, grassmann-cc, gge, tlpp, sparse-vtm,
       m2lpp-sl, mkmlpp-sl, pretrained, recommended]

  standard-62:
    description: Subjects 001 to 062 train, and the other 62 are tested across views.
    protocol: {<<: *standard, training_subjects: 001..062}
    methods: *papers

  standard-24:
    description: Subjects 001 to 024 train, and the other 100 are tested across views.
    protocol: {<<: *standard, training_subjects: 001..024}
    methods: *papers

  # Grassmann graph embedding

  view-set-same: &paper-size {size: [120, 120]}
  view-set-mixed: *paper-size
  view-set-interpolated: *paper-size
  view-set-extrapolated: *paper-size
  view-set-covariates: *paper-size

  # View transformation and multi-view projection

  vtm-views: &first-24-train
    protocol: {training_subjects: 001..024, swap: false, training: {condition: nm}}
  vtm-side-gallery: *first-24-train
  vtm-same-view: *first-24-train
  vtm-estimated-view: *first-24-train
  vtm-dictionary-size: *first-24-train
  vtm-patch-size: *first-24-train
  multi-view-lpp: *first-24-train

  # Correlation curves

  curves-views:
    description: Two random normal walks are enrolled, and the others probe the same view.
    protocol: &two-takes
      views: same
      random_takes: 2
      repeats: 5
      gallery: {condition: nm}
      probes:
        normal: {condition: nm}
    methods: [gei-nn, gei-centred, outline-nn, pretrained, correlation-curves*]
    figures: [per-view, cmc, roc, curves, curves-normalised, curves-components]

  curves-components:
    description: Accuracy against the number of principal curves, from the side.
    protocol: &from-the-side {<<: *two-takes, gallery: {condition: nm, view: "090"}}
    methods: [gei-nn, correlation-curves*]
    sweep: {components: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]}

  curves-dx:
    description: Accuracy against the horizontal shift, from the side.
    protocol: *from-the-side
    methods: [correlation-curves]
    sweep: {dx: &shifts [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
    figures: [sweep, roc, shift-deviation]

  curves-dy:
    description: Accuracy against the vertical shift, from the side.
    protocol: *from-the-side
    methods: [correlation-curves]
    sweep: {dy: *shifts}
    figures: [sweep, roc]
