# One entry per dataset. docs/datasets.md describes the pattern language.
# A file takes its labels from the first pattern that matches. Detection prefers earlier layouts.

casia-a:
  kind: masks
  example: fyc/00_1/fyc-00_1-001.png
  patterns:
    - '{subject}/{view:00|45|90}_{take:\d}/*'
  downloads:
    - url: http://www.cbsr.ia.ac.cn/GaitDatasetA-silh.zip
  obtain: CASIA publishes it as http://www.cbsr.ia.ac.cn/GaitDatasetA-silh.zip.

casia-b:
  kind: masks
  example: 001/nm-01/090/001-nm-01-090-001.png
  patterns:
    - '{subject}/{condition:[a-z][a-z]}-{take:\d+}/{view:\d+}/*'
  downloads:
    - url: http://www.cbsr.ia.ac.cn/GaitDatasetB-silh.zip
  obtain: CASIA publishes it as http://www.cbsr.ia.ac.cn/GaitDatasetB-silh.zip.

casia-c:
  kind: masks
  example: 009/fs00/079.png
  patterns:
    - '{subject}/{condition:f[nsqb]}{take:\d+}/*'
  downloads:
    - url: http://www.cbsr.ia.ac.cn/GaitDatasetC-silh.zip
  obtain: CASIA publishes it as http://www.cbsr.ia.ac.cn/GaitDatasetC-silh.zip.

casia-b-gei:
  kind: geis
  example: 009/nm-05/018.png
  patterns:
    - '{subject}/{condition:[a-z][a-z]}-{take:\d+}/{view:\d\d\d}'
    - '{subject}-{condition:[a-z][a-z]}-{take:\d+}-{view:\d\d\d}'
  obtain: Supply one GEI per CASIA-B sequence, or run the casia-b study on the silhouettes.

usf:
  kind: tensors
  example: Gal.mat
  patterns:
    - '{condition:Gal}'
    - 'Prb{condition:[A-G]}'
  downloads:
    - url: https://raw.githubusercontent.com/haipinglu/MultilinearPCA/71959466296c44e81c784b467ddddcb3a0a5bf38/USFGait17_32x22x10/Gal.mat
      sha256: e13dc88debe69b8c46637fd3120252e42284fb41466c9b86f7b5feb53993a0c7
    - url: https://raw.githubusercontent.com/haipinglu/MultilinearPCA/71959466296c44e81c784b467ddddcb3a0a5bf38/USFGait17_32x22x10/PrbA.mat
      sha256: 56e32509dabdb5a0dc4df776d5255e4abcccde738f7cdc1a50cc8be0057a7299
    - url: https://raw.githubusercontent.com/haipinglu/MultilinearPCA/71959466296c44e81c784b467ddddcb3a0a5bf38/USFGait17_32x22x10/PrbB.mat
      sha256: b23f875eb8533f2df1bd772783966f80ef2052e443835eed1dae42e121aeab07
    - url: https://raw.githubusercontent.com/haipinglu/MultilinearPCA/71959466296c44e81c784b467ddddcb3a0a5bf38/USFGait17_32x22x10/PrbC.mat
      sha256: 49dc0857f1be6b96a68afadceff40d8fec54f7356e2c9ac0ff9c1a81e115dd5d
    - url: https://raw.githubusercontent.com/haipinglu/MultilinearPCA/71959466296c44e81c784b467ddddcb3a0a5bf38/USFGait17_32x22x10/PrbD.mat
      sha256: 27c3affbd143f02c097cee0fa05b2e67bc1b5ead9018d7bc6d41115fcc0f226f
    - url: https://raw.githubusercontent.com/haipinglu/MultilinearPCA/71959466296c44e81c784b467ddddcb3a0a5bf38/USFGait17_32x22x10/PrbE.mat
      sha256: e08c7a9bab0a8b6b79915630f1c78e274138c18a1665009b0480f5d2f4a13ddd
    - url: https://raw.githubusercontent.com/haipinglu/MultilinearPCA/71959466296c44e81c784b467ddddcb3a0a5bf38/USFGait17_32x22x10/PrbF.mat
      sha256: e3eabb5449142f19aaf6b93915af7edfdefde526093a25945a9b461da7e7deb1
    - url: https://raw.githubusercontent.com/haipinglu/MultilinearPCA/71959466296c44e81c784b467ddddcb3a0a5bf38/USFGait17_32x22x10/PrbG.mat
      sha256: 861c5dfd0bc1b734ac824846e5b1cdca06c9e869422d298ac4d11e46bc1f0fc7
  obtain: The files are in USFGait17_32x22x10 of https://github.com/haipinglu/MultilinearPCA.

ou-mvlp:
  kind: masks
  example: Silhouette_090-01/00001/0001.png
  patterns:
    - 'Silhouette_{view:\d+}-{take:\d+}/{subject}/*'
    - '{subject:\d\d\d\d\d}/{take:0[01]}/{view:\d\d\d}/*'
  obtain: &osaka >-
    Osaka University releases it under a signed agreement, as encrypted archives: see
    http://www.am.sanken.osaka-u.ac.jp/BiometricDB/. Unpack them with your password.

ou-isir-a:
  kind: masks
  example: TreadmillDatasetA/00001/gallery_2km/00000001.png
  patterns:
    - &treadmill-a '{subject}/{take:gallery|probe}_{condition:\d+km}/*'
  obtain: *osaka

ou-isir-b:
  kind: masks
  example: TreadmillDatasetB/00001M4000A9/00000001.png
  patterns:
    - '{subject:\d\d\d\d\d}{_:[MF]\d\d\d\d[A-Z]}{condition:[0-9A-Z]}/*'
    - '{subject:\d\d\d\d\d}/{condition:[0-9A-Z]}/*'
    - path: *treadmill-a
      paired: true
  obtain: *osaka

grew:
  kind: masks
  example: train/00001/4XPn5Z28/00001.png
  patterns:
    # Training and test subjects are numbered separately.
    - path: '{condition:train}/{subject:\d\d\d\d\d}/{take}/*'
      subject_suffix: train
    - 'test/{condition:gallery}/{subject:\d\d\d\d\d}/{take}/*'
    # As OpenGait rearranges it: 00 trains, and 01 and 02 are a test subject's two walks.
    - '{subject:\d\d\d\d\d(?:train)?}/{condition:0[0-2]}/{take:\w\w\w\w\w\w\w\w}/*'
  unlabelled: ['probe/{take}/*', 'probe/03/{take}/*']
  opengait_name: '{subject}/{condition}/{take}'
  opengait_conditions: {train: ['00'], gallery: ['01', '02']}
  obtain: >-
    Apply at https://www.grew-benchmark.org/download.html, and unzip train.zip and test.zip with
    your password.

gait3d:
  kind: masks
  example: 0000/camid0_videoid2/seq0/human_crop_f11627.png
  patterns:
    - '{subject}/{view:camid\d+}_{condition:videoid\d+}/{take:seq\d+}/*'
  opengait_name: '{subject}/{view}_{condition}/{take}'
  obtain: Apply at https://gait3d.github.io/, and give the directory 2D_Silhouettes.

ccpg:
  kind: masks
  example: 000/U0_D0_BG/01_0/0001.png
  patterns:
    - '{subject}/{condition:U\d+_D\d+(?:_BG)?}/{view:\d+}_{take:\w+}/*.png'
    - '{subject}/{condition:U\d+_D\d+(?:_BG)?}/{view:\d+}_{take:\w+}/{view}_{take}.pkl'
    - '{subject}/{condition:U\d+_D\d+(?:_BG)?}/{view:\d+}_{take:\w+}/*sil*.pkl'
  opengait_name: '{subject}/{condition}/{view}_{take}'
  obtain: Apply at https://github.com/BNU-IVC/CCPG, and give the directory CCPG_G_SIL.

sustech1k:
  kind: masks
  example: 0000/00-nm/000/06-000-Camera-Sils_aligned.pkl
  patterns:
    - '{subject}/{take:\d\d}-{condition}/{view}/{_:\d\d}-{view}-Camera-Sils_aligned.pkl'
    - '{subject}/{take:\d\d}-{condition}/{view}/Sils_aligned/*'
    - '{subject}/{take:\d\d}-{condition}/{view}/{view}.pkl'
    - '{subject}/{take:\d\d}-{condition}/{view}/{_:\d}_sil.pkl'
  opengait_name: '{subject}/{take}-{condition}/{view}'
  detection_threshold: 0.15  # Most files hold other modalities.
  obtain: Apply at https://lidargait.github.io, and unpack either release with your password.

opengait:
  kind: masks
  example: 001/nm-01/090/090.pkl
  patterns:
    - '{subject}/{condition:[a-z]+}-{take:\d+}/{view}/{view}.pkl'
    - '{subject}/{condition:[a-z]+}-{take:\d+}/{view}/*sil*.pkl'
    - '{subject}/{take:\d+}/{view}/{view}.pkl'
    - '{subject}/{take:\d+}/{view}/*sil*.pkl'
    - '{subject}/{condition}/{view}/{view}.pkl'
    - '{subject}/{condition}/{view}/*sil*.pkl'
  obtain: Give the directory that OpenGait's pretreatment wrote.

kth:
  kind: videos
  example: person01_walking_d1_uncomp.avi
  patterns:
    - '{subject:person\d+}_walking_{condition:d\d}*'
  detection_threshold: 0.15  # Walking is one of six actions.
  obtain: KTH publishes the clips as walking.zip at https://www.csc.kth.se/cvap/actions/.

videos:
  kind: videos
  example: alice/monday.mp4
  patterns:
    - '{subject}/{take}'
  detection_threshold: 1  # It matches any clip, so an inferred pattern is more informative.
  obtain: Put each person's clips in a directory with their name.
