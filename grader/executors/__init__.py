"""Executors grade submissions in judge processes, on this machine or on a Dask cluster."""
