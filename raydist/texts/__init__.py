"""What a text is made of, in any script: words, sentences, numbers and quantities."""
