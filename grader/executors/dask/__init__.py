"""The Dask executor (`--cluster`). Only `worker_runtime` and `payload` run on Dask workers."""
