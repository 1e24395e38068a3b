"""Every setting, declared once. Interfaces, builders and the command line derive from these.

Nothing here imports a third-party library, so that ``--help`` is quick.
"""
