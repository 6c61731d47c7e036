"""From an archive to a CMC curve. Paste it into a notebook, or run it beside `casia-a.zip`."""

from sklearn.decomposition import PCA

import gaitpipe

dataset = gaitpipe.load_dataset("casia-a.zip")
protocol = {"views": "same", "gallery": {"take": [1, 2]}, "probes": {"take": [3, 4]}}
result = gaitpipe.evaluate(dataset, ["gei-nn", "recommended", PCA(0.95)], protocol)
print(result)
result.plot("cmc").savefig("cmc.png", dpi=200)
