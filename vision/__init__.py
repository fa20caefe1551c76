"""Pictures in, measurements out."""
