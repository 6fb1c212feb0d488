"""`serve --workers N`: several processes behind one port. One worker imports none of this."""
