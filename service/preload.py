"""Imported once by the server that children are forked from, so that each starts warm."""

from threadpoolctl import threadpool_limits

from engine.parallel import CORES
from engine.warmup import warm_up

threadpool_limits(max(1, CORES // 2), "blas")
warm_up()
