"""What can be told from any topics or documents: labels, junk, succession, neighbours, trends and new stories."""
