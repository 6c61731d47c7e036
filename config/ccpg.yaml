# Not run on the real data: tested on synthetic walkers in this layout. See docs/opengait.md.
# Each change of clothes has its own gallery, so each is an experiment. U is the upper garment and
# D the lower. `--only '*-cross-view'` runs the rates that gait papers report.
description: CCPG, 200 subjects who change clothes, from 10 cameras, as OpenGait evaluates it.
dataset:
  layout: ccpg

experiments:
  # Rates are means over the pairs of different cameras.

  cl-cross-view:
    description: All clothes differ between the gallery and the probes.
    protocol:
      <<: &cross-view
        views: different
        training_subjects: 000..099
        rank_by: template
        unenrolled: miss
      gallery: &cl-gallery {condition: [U1_D1, U2_D2, U3_D3]}
      probes: &cl-probes {cl: {condition: [U0_D0, U0_D0_BG]}}
    methods: &methods [gei-nn, gei-centred, outline-nn, pretrained, recommended]

  up-cross-view:
    description: The upper garment differs.
    protocol:
      <<: *cross-view
      gallery: &up-gallery {condition: U0_D3}
      probes: &up-probes {up: {condition: U3_D3}}
    methods: *methods

  dn-cross-view:
    description: The lower garment differs.
    protocol:
      <<: *cross-view
      gallery: &dn-gallery {condition: U1_D1}
      probes: &dn-probes {dn: {condition: U1_D0}}
    methods: *methods

  bg-cross-view:
    description: The probes carry a bag.
    protocol:
      <<: *cross-view
      gallery: &bg-gallery {condition: U0_D0}
      probes: &bg-probes {bg: {condition: U0_D0_BG}}
    methods: *methods

  # Person re-identification: one gallery of all cameras, without the probe's subject in its camera.

  cl-reid:
    description: All clothes differ, by the re-identification protocol.
    protocol:
      <<: &reid
        training_subjects: 000..099
        rank_by: template
        exclude_same_view: true
      gallery: *cl-gallery
      probes: *cl-probes
    methods: *methods
    plots: &reid-table {table_metrics: [rank1, map, minp]}

  up-reid:
    description: The upper garment differs, by the re-identification protocol.
    protocol: {<<: *reid, gallery: *up-gallery, probes: *up-probes}
    methods: *methods
    plots: *reid-table

  dn-reid:
    description: The lower garment differs, by the re-identification protocol.
    protocol: {<<: *reid, gallery: *dn-gallery, probes: *dn-probes}
    methods: *methods
    plots: *reid-table

  bg-reid:
    description: The probes carry a bag, by the re-identification protocol.
    protocol: {<<: *reid, gallery: *bg-gallery, probes: *bg-probes}
    methods: *methods
    plots: *reid-table
