"""Run the notebooks into an output folder."""
