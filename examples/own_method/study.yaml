name: own-method
dataset:
  synthetic: {subjects: 6, views: [090], takes: {nm: 4}}

settings:
  upper-body:
    method: upper_body:UpperBody
    tune: {share: [0.25, 0.5, 1]}

experiments:
  side-view:
    protocol:
      gallery: {take: 01..03}
      probes:
        normal: {take: 04}
    methods: [gei-nn, upper-body]
    figures: [cmc]
