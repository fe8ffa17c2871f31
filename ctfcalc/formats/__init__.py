"""Other tools' graph files, and data tables."""
