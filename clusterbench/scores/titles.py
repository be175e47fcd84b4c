"""The built-in scores' names, apart from their code so that listing them needs no numpy."""

TITLES = {
    "acc": "ACC",
    "nmi": "NMI",
    "ari": "ARI",
    "ami": "AMI",
    "purity": "Purity",
    "precision": "Precision",
    "recall": "Recall",
    "f_measure": "F-measure",
}
LABEL_FREE_TITLES = {
    "merit": "Merit",
    "separation": "Separation",
    "consensus": "Consensus",
    "silhouette": "Silhouette",
    "agreement": "Agreement",
}
