"""The numbers that the papers print, and loaders for public data."""
