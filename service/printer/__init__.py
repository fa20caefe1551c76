"""One printer and its camera, with no database: what is known of it, and how it is driven."""
