"""The runtime assembles the application, and holds the processes that `linserve serve` runs."""
