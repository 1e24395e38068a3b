"""The templates, style sheet and scripts of the page; a package, so that wheels hold them."""
