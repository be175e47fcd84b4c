"""The script that people write to sort photos: DINOv2-small, UMAP and HDBSCAN.

python benchmarks/usual_script.py PHOTOS assignments.csv
"""

import sys
from pathlib import Path

import pandas as pd
import torch
import transformers
import umap
from PIL import Image
from sklearn.cluster import HDBSCAN
from sklearn.neighbors import KNeighborsClassifier

NAME = "facebook/dinov2-small"

if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).glob("*/*.jpg"))
    processor = transformers.AutoImageProcessor.from_pretrained(NAME)
    model = transformers.AutoModel.from_pretrained(NAME)
    parts = []
    with torch.inference_mode():
        for start in range(0, len(paths), 16):
            photos = [Image.open(path).convert("RGB") for path in paths[start : start + 16]]
            parts.append(model(**processor(photos, return_tensors="pt")).pooler_output)
    features = torch.nn.functional.normalize(torch.cat(parts)).numpy()
    points = umap.UMAP(n_components=5, min_dist=0, metric="cosine").fit_transform(features)
    labels = HDBSCAN().fit_predict(points)
    # Noise joins its nearest neighbour's cluster, rather than counting against the script.
    nearest = KNeighborsClassifier(1).fit(points[labels >= 0], labels[labels >= 0])
    pd.DataFrame({"path": paths, "cluster": nearest.predict(points)}).to_csv(sys.argv[2])
