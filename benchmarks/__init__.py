"""Speed, memory and error rates. Run each as ``python -m benchmarks.<name>``."""
