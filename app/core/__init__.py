"""What every subject stands on: settings, the database, errors and shared shapes."""
