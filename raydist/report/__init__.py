"""Every sentence, table and picture: a result's words, its text, its page and its files."""
