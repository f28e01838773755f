"""The algorithms: text and arrays in, arrays out. No HTTP, SQL or settings."""
