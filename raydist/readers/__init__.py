"""Users' files, read as their authors meant them."""
