"""Clients train, predict, and send outcomes and batches, while faults strike at random.

python -m benchmarks.crash --faults 500 --backend postgresql --seed 0

The seed fixes the draws, but not the timing, so no two runs are quite alike. Disks fail only for a
user who may mount them.
"""
