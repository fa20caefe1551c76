"""Shapes, campaigns, storage, the REST API, the console and the command line."""
