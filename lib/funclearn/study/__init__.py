"""The monster task: its design, and studies of it."""
