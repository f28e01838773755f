"""Reading uploaded files into documents. `reading.Reading` is the way in."""
