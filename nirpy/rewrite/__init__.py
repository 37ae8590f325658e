"""Ways to edit the IR that passes share."""
