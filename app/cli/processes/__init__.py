"""The processes behind `linserve serve`, each a module that its parent runs."""
