# Not run on the real data: tested on synthetic walkers in this layout. See docs/opengait.md.
# Copy OpenGait's datasets/SUSTech1K/SUSTech1K.json beside the data, or into the working directory.
description: SUSTech1K's camera silhouettes, 1,050 subjects from 12 views, as OpenGait evaluates them.
dataset:
  layout: sustech1k

experiments:
  standard:
    description: The first normal walk is enrolled. A walk probes in each of its attributes.
    protocol:
      views: different
      partition: SUSTech1K.json
      gallery: {take: "00", condition: nm*}
      probes:
        normal: {take: "01", condition: nm*}
        bag: {condition: "*bg*"}
        clothing: {condition: "*cl*"}
        carrying: {condition: "*cr*"}
        umbrella: {condition: "*ub*"}
        uniform: {condition: "*uf*"}
        occlusion: {condition: "*oc*"}
        night: {condition: "*nt*"}
        overall: {take: 01..04}
      rank_by: template
      unenrolled: miss
    methods: [gei-nn, gei-centred, outline-nn, pretrained, recommended]
