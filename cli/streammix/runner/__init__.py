"""The one runner: it writes job files, runs fio on them and records what comes back."""
