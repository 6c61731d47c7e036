description: CASIA-A, 20 subjects outdoors. View 00 is the side view and 90 the frontal one.
dataset:
  layout: casia-a

experiments:
  same-view:
    description: Takes 1 and 2 are enrolled, and takes 3 and 4 of the same view are probes.
    protocol:
      views: same
      gallery: {take: [1, 2]}
      probes:
        "00": {view: "00", take: [3, 4]}
        "45": {view: "45", take: [3, 4]}
        "90": {view: "90", take: [3, 4]}
    methods: &methods
      [gei-nn, gei-centred, outline-nn, gei-lda, correlation-curves, correlation-curves-scaled,
       grassmann-cc, gge, tlpp, pretrained, recommended]

  opposite-direction:
    description: Walkers are enrolled going one way and probed going the other.
    protocol:
      views: same
      gallery: {take: [1, 3]}
      probes:
        "00": {view: "00", take: [2, 4]}
        "45": {view: "45", take: [2, 4]}
        "90": {view: "90", take: [2, 4]}
    methods: *methods

  cross-view:
    description: >-
      One view is enrolled and each other view probes it. Half the subjects train and the others
      are tested, then the reverse.
    protocol:
      views: different
      training_subjects: half
      swap: true
      # One fixed camera filmed each direction, so equal take numbers are different walks.
      allow_same_walk: true
      gallery: {}
      probes:
        "00": {view: "00"}
        "45": {view: "45"}
        "90": {view: "90"}
    methods:
      [gei-nn, gei-centred, outline-nn, gei-lda, grassmann-cc, gge, svd-vtm, sparse-vtm, m2lpp-sl,
       mkmlpp-sl, pretrained, recommended]
