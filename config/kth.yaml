description: >-
  KTH's walking clips, from video to scores. Each clip holds about four passes, which are detected
  and matched as one template. d1 is outdoors, d3 outdoors in a coat or with a bag, and d4 indoors.
dataset:
  layout: kth

experiments:
  scenarios:
    description: People are enrolled outdoors, and probed indoors and in other clothes.
    protocol:
      gallery: {condition: d1}
      probes:
        indoors: {condition: d4}
        clothes: {condition: d3}
    methods:
      [gei-nn, gei-centred, outline-nn, gei-lda, correlation-curves, correlation-curves-scaled,
       pretrained, recommended]
