"""Clients work while processes are killed at random. Then everything is checked.

python -m benchmarks.crash --kills 200 --backend postgresql --seed 0

The seed fixes the draws, but not the timing, so no two runs are quite alike.
"""
