"""Values as people see them: listings, tables and JSON."""
