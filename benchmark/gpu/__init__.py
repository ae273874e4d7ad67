"""Five models, written once over the layers of three engines, for timing on a GPU."""
