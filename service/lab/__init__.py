"""What a lab does, in functions that routes, commands and workers share."""
