description: CASIA-C, filmed from the side at night with an infrared camera.
dataset:
  layout: casia-c

experiments:
  covariates:
    description: Two normal walks are enrolled, and probed at three speeds and with a bag.
    protocol:
      gallery: {condition: fn, take: ["00", "01"]}
      probes:
        normal: {condition: fn, take: ["02", "03"]}
        slow: {condition: fs}
        fast: {condition: fq}
        bag: {condition: fb}
    methods:
      [gei-nn, gei-centred, outline-nn, gei-lda, correlation-curves, correlation-curves-scaled,
       grassmann-cc, gge, tlpp, pretrained, recommended]

  # The Grassmann paper's speed sets, which it ran on OU-ISIR's six treadmill speeds. CASIA-C has
  # three: slow (fs), normal (fn) and fast (fq).

  speed-set-same:
    description: Templates are sets of the three speeds. Take 00 is enrolled and take 01 probes it.
    protocol:
      sets_across: condition
      gallery: {take: "00", condition: [fs, fn, fq]}
      probes:
        speeds: {take: "01", condition: [fs, fn, fq]}
    methods: &grassmann
      [gei-centred, outline-nn, pretrained, msr, min-fusion, grassmann-*, gge-*-global-sm,
       gge-*-sup-adaptive-sr1]
    figures: [rank1]

  speed-set-mixed:
    description: Slow and normal walks are enrolled as a set, and normal and fast ones probe it.
    protocol:
      sets_across: condition
      gallery: {take: "00", condition: [fs, fn]}
      probes:
        speeds: {take: "01", condition: [fn, fq]}
    methods: *grassmann
    figures: [rank1]

  speed-set-different:
    description: The normal walks are enrolled as a set. The slow walks and the fast ones probe it.
    protocol:
      sets_across: take
      gallery: {condition: fn}
      probes:
        slow: {condition: fs}
        fast: {condition: fq}
    methods: *grassmann
    figures: [rank1]

  # The correlation paper's experiments, which it ran on CASIA-B's side view.

  curves-two-takes:
    description: Two random normal walks are enrolled, and the others are probes.
    protocol: &two-takes
      random_takes: 2
      repeats: 5
      gallery: {condition: fn}
      probes:
        normal: {condition: fn}
    methods: &curves [gei-nn, gei-centred, outline-nn, pretrained, correlation-curves*]
    figures: [rank1, cmc, roc, curves-normalised, curves-components]

  curves-one-template:
    description: As curves-two-takes, with each person's two walks averaged, as in the paper.
    protocol: {<<: *two-takes, gallery_sets_across: take}
    methods: *curves
    figures: [rank1]

  curves-components:
    description: Accuracy against the number of principal curves.
    protocol: *two-takes
    methods: [gei-nn, correlation-curves*]
    sweep: {components: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]}
    figures: [sweep, curves]

  curves-dx:
    description: Accuracy against the horizontal shift.
    protocol: *two-takes
    methods: [correlation-curves]
    sweep: {dx: &shifts [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]}
    figures: [sweep, roc, shift-deviation]

  curves-dy:
    description: Accuracy against the vertical shift.
    protocol: *two-takes
    methods: [correlation-curves]
    sweep: {dy: *shifts}
    figures: [sweep, roc]
