"""Graphs, the level-set tree, and the clusterer built on them."""
