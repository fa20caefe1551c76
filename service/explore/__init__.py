"""Maps a material's printable window: the speeds, flows and standoffs that give a clean bead."""
