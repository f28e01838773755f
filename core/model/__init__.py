"""A fitted model as data: its request, its files, its edits, and how it reads new documents."""
