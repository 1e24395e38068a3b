"""Terms, their categories and synonyms, and the annotation of conditions."""
