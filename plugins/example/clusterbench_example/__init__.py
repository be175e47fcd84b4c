import clusterbench


@clusterbench.hookimpl
def clusterbench_encoders() -> dict[str, str]:
    return {"thumbnail": "clusterbench_example.thumbnail:Thumbnail"}


@clusterbench.hookimpl
def clusterbench_clusterers() -> dict[str, str]:
    return {"farthest-first": "clusterbench_example.farthest_first:FarthestFirst"}


@clusterbench.hookimpl
def clusterbench_datasets() -> dict[str, str]:
    return {"stripes": "clusterbench_example.stripes:Stripes"}


@clusterbench.hookimpl
def clusterbench_metrics() -> dict[str, str]:
    return {"v_measure": "sklearn.metrics:v_measure_score"}
