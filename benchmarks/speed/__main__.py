"""Search, serving, training and scale, each beside its peer, with both sides on all cores."""

from benchmarks.common import arguments, table
from benchmarks.speed import scale, search, serving, training
from benchmarks.speed.bench import Bench, Figure
from engine.warmup import warm_up

MEASURES = {
    measure.__name__: measure
    for module in (search, serving, training, scale)
    for measure in module.MEASURES
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    about = "stop a peer's fit after this many seconds, which makes its ratio a lower bound"
    parser.add_argument("--patience", type=float, default=3600, help=about)
    options = parser.parse_args()
    warm_up()
    print(table(Figure._fields, []))
    for name in options.only:
        with Bench(options.data, options.patience) as bench:
            for figure in MEASURES[name](bench):
                print(f"| {' | '.join(figure)} |", flush=True)


if __name__ == "__main__":
    main()
