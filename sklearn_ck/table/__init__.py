"""Tables as they come: reading their columns, and turning each into groups of features."""
