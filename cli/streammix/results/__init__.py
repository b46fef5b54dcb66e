"""What was measured: results.json, the folder around it, and what follows from the runs."""
