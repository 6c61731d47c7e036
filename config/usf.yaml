description: USF HumanID 1.7, as tensors of half cycles.
dataset:
  layout: usf

settings:
  tlpp-unsupervised: {method: tlpp, supervised: false}
  tlpp-regression: {method: tlpp, solver: spectral-regression}

experiments:
  challenge:
    description: >-
      The probes differ from the gallery in view (A), shoe (B), both (C), surface (D), surface and
      shoe (E), surface and view (F), or all three (G).
    protocol:
      gallery: {condition: Gal}
      probes:
        A: {condition: A}
        B: {condition: B}
        C: {condition: C}
        D: {condition: D}
        E: {condition: E}
        F: {condition: F}
        G: {condition: G}
      # The published rates count the one person who is not in the gallery as a miss.
      unenrolled: miss
    methods:
      [gei-nn, gei-centred, outline-nn, gei-lda, grassmann-cc, gge, tlpp*, pretrained,
       recommended]
    figures: [rank1, cmc, roc, det, confusions, convergence]
