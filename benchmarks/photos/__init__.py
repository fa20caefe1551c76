"""Rendered photos with known bead widths, and the rival that reads them."""
