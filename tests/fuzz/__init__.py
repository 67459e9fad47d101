"""Generated input for every parser, under caps on memory and time."""
