"""The mathematics behind an activation: its shape, its scaling, its dual and its moments."""
