"""One module of thin routes for each resource."""
