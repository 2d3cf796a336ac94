"""Read the title, keywords and words of text, HTML, PDF and Word documents."""
