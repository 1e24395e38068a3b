"""``python -m nipype_cogmap``."""

from nipype_cogmap.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
