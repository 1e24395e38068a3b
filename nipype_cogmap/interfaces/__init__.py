"""nipype interfaces."""
