"""The process that owns one printer."""
