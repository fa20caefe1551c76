"""The database: its tables, its transactions and the locks that workers hold in it."""
