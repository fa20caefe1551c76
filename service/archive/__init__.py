"""Data on its way out of the lab and back: a campaign's exports, and backups of everything."""
