# Not run on the real data: tested on synthetic walkers in this layout. See docs/opengait.md.
# Copy OpenGait's datasets/Gait3D/Gait3D.json beside the data, or into the working directory.
description: Gait3D, 4,000 subjects filmed by 39 cameras in a supermarket, as OpenGait evaluates it.
dataset:
  layout: gait3d

experiments:
  standard:
    description: Each test subject has one listed probe, and all other test sequences are enrolled.
    protocol:
      partition: Gait3D.json
      partition_names: "{subject}-{view}_{condition}-{take}"
      gallery: {not_listed_in: PROBE_SET}
      probes:
        all: {listed_in: PROBE_SET}
      rank_by: template
      # Video and sequence numbers recur across cameras, and the benchmark enrols all cameras.
      allow_same_walk: true
    methods: [gei-nn, gei-centred, outline-nn, pretrained, recommended]
    plots: {table_metrics: [rank1, rank5, map, minp]}
