"""The steps of the `adaptive` clusterer: propose many partitions, polish them, keep the best."""
