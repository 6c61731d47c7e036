# The studies behind results.md: shipped studies, with ablations added and long sweeps thinned.

casia-a:
  study: casia-a
  data: casia-a.zip
  settings:
    without-prior: &without-prior {method: recommended, prior: false}
    without-phases: {method: recommended, phases: false}
  experiments:
    cross-view:
      methods: &cross-view
        [gei-nn, gei-centred, outline-nn, gei-lda, grassmann-cc, gge, svd-vtm, sparse-vtm, m2lpp-sl,
         mkmlpp-sl, pretrained, recommended, without-*]

casia-c:
  study: casia-c
  data: casia-c-75
  experiments:
    curves-components:
      sweep: {components: [1, 2, 3, 4, 6, 8, 13]}
    curves-dx:
      sweep: {dx: [1, 3, 5, 7, 10]}
    curves-dy:
      sweep: {dy: [1, 3, 5, 7, 10]}

usf:
  study: usf
  data: usf
  settings:
    without-prior: *without-prior
    without-distortions: &without-distortions {method: recommended, distort: false}
    without-registering: {method: recommended, register: false}
  experiments:
    challenge:
      methods:
        [gei-nn, gei-centred, outline-nn, gei-lda, grassmann-cc, gge, tlpp*, pretrained,
         recommended, without-*]

casia-b-gei:
  study: casia-b-gei
  data: casia-b-gei.tar.gz
  settings:
    without-prior: *without-prior
    without-distortions: *without-distortions
    without-saturation: {method: recommended, saturate: false}
    without-parts: {method: recommended, parts: false}
  experiments:
    cross-view:
      methods: *cross-view
    zero-shot:
      methods: [gei-nn, gei-centred, outline-nn, gei-lda, pretrained, recommended, without-prior]
    # Every variant scores nearly 100% in these three.
    view-set-same: &fewer-variants
      methods:
        [gei-centred, outline-nn, pretrained, msr, min-fusion, grassmann-*, gge-*-global-sm,
         gge-*-sup-adaptive-sr1]
    view-set-mixed: *fewer-variants
    view-set-interpolated: *fewer-variants
    vtm-dictionary-size:
      sweep: {atoms: [10, 20, 40, 80]}
    vtm-patch-size:
      sweep: {patch_size: [16, 36, 80, 256, 1024]}
