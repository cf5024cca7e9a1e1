"""The default recipe; `recipe.py` lists its stages."""
