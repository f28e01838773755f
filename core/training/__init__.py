"""From a surveyed corpus to a model, by any algorithm. `preparation.py` comes first, and then `run.py`."""
