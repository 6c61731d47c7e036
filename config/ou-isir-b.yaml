# The Grassmann paper does not list its six outfits, so these are gaitpipe's choice.
description: OU-ISIR Treadmill B, in many outfits, with Treadmill A for the subjects in both.
dataset:
  layout: ou-isir-b
  subject_pairs: subject_pairs.csv
features:
  size: [128, 88]

experiments:
  clothing-set:
    description: Six speeds from Treadmill A are enrolled as a set, and six outfits are the probe.
    protocol:
      sets_across: condition
      gallery: {take: gallery, condition: 2km..7km}
      probes:
        clothing: &outfits {condition: [A, B, C, J, L, M]}
    methods: [gei-centred, outline-nn, pretrained, msr, min-fusion, grassmann-*, gge-*]
    figures: [rank1]

  single-outfit:
    description: One walk in the standard outfit is enrolled, and single walks are probes.
    protocol:
      gallery: {condition: 9}
      probes:
        clothing: *outfits
    methods:
      [gei-nn, gei-centred, outline-nn, correlation-curves, correlation-curves-scaled, grassmann-cc,
       gge, tlpp, pretrained, recommended]
