"""Results for people: the answer, tables, charts, the HTML page and CSV."""
