from threadpoolctl import threadpool_limits

from benchmarks import reproduction
from benchmarks.common import arguments
from benchmarks.reproduction import figures, tables, trials
from engine.warmup import warm_up

options = arguments(reproduction.__doc__, results="reproduction").parse_args()
threadpool_limits(1, "blas")  # as in a job on two cores
warm_up()
results = trials.run(options.data, options.results)
figures.draw(results, trials.convergence(options.data, options.results), options.results)
report = tables.report(results)
(options.results / "tables.md").write_text(report)
print(report)
