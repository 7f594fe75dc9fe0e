"""Show an item's text, discussion and patch as HTML."""
