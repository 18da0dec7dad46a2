"""Tables as headings and rows of cells, whatever they are about."""
