name: own-feature
dataset:
  synthetic: {subjects: 6, views: [090], takes: {nm: 3, bg: 1}}

features:
  custom:
    aei: active_energy:compute_active_energy

settings:
  aei-nn: {method: active_energy:ActiveEnergy}

experiments:
  side-view:
    protocol:
      gallery: {condition: nm, take: 01..02}
      probes:
        normal: {condition: nm, take: 03}
        bag: {condition: bg}
    methods: [gei-nn, aei-nn]
    figures: [cmc]
