"""Counting on a Dask cluster, through storage that its workers share."""
