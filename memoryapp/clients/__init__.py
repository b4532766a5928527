"""All that is particular to one outside program. `table.py` lists them. Nothing here needs Django."""
