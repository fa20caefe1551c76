"""The algorithms' names, for code that only lists them."""

THESIS_NUMBERS = {
    "exact": "3",
    "greedy": "4",
    "refined": "4'",
    "memoryless": "1",
    "per_step": "1'",
    "whole_sequence": "2",
    "context_free": "2'",
}
ALGORITHMS = tuple(THESIS_NUMBERS)
