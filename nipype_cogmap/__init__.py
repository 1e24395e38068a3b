"""Map cognitive ontologies to and from the brain (Schwartz, Thirion and Varoquaux, 2013)."""

__version__ = "0.1.0"
