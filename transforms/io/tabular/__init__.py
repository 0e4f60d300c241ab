"""Tables: their file types, cells and layouts."""
