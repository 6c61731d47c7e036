# The Grassmann paper gives the speeds, 2 to 7 km/h, and says that it treats them as it does views.
# The mixed, interpolated and extrapolated sets are gaitpipe's, chosen by that analogy.
description: OU-ISIR Treadmill A, at speeds from 2 to 10 km/h.
dataset:
  layout: ou-isir-a
features:
  size: [128, 88]

experiments:
  speed-set-same:
    description: Templates are sets of the six speeds from 2 to 7 km/h.
    protocol:
      sets_across: condition
      gallery: {take: gallery, condition: 2km..7km}
      probes:
        speeds: {take: probe, condition: 2km..7km}
    methods: &grassmann [gei-centred, outline-nn, pretrained, msr, min-fusion, grassmann-*, gge-*]
    figures: [rank1]

  speed-set-mixed:
    description: The enrolled and probe sets share two of their four speeds.
    protocol:
      sets_across: condition
      gallery: {take: gallery, condition: [2km, 3km, 4km, 6km]}
      probes:
        speeds: {take: probe, condition: [3km, 5km, 6km, 7km]}
    methods: *grassmann
    figures: [rank1]

  speed-set-interpolated:
    description: Even speeds are enrolled and odd ones are probes.
    protocol:
      sets_across: condition
      gallery: {take: gallery, condition: [2km, 4km, 6km]}
      probes:
        speeds: {take: probe, condition: [3km, 5km, 7km]}
    methods: *grassmann
    figures: [rank1]

  speed-set-extrapolated:
    description: Slow walks are enrolled and fast ones are probes.
    protocol:
      sets_across: condition
      gallery: {take: gallery, condition: 2km..4km}
      probes:
        speeds: {take: probe, condition: 5km..7km}
    methods: *grassmann
    figures: [rank1]

  single-speed:
    description: One walk at 5 km/h is enrolled, and single walks are probes.
    protocol:
      gallery: {take: gallery, condition: 5km}
      probes:
        slower: {take: probe, condition: 2km..4km}
        same: {take: probe, condition: 5km}
        faster: {take: probe, condition: 6km..7km}
    methods:
      [gei-nn, gei-centred, outline-nn, correlation-curves, correlation-curves-scaled, grassmann-cc,
       gge, tlpp, pretrained, recommended]
