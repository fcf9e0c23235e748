"""Matching records through a real server: accuracy, speed beside Splink, and scale."""

from benchmarks.common import arguments, table
from benchmarks.matching import accuracy, race, scale


def main() -> None:
    parser = arguments(__doc__)
    commands = parser.add_subparsers(required=True)
    for measure in (accuracy.pairs, accuracy.tables, race.splink, scale.scale):
        commands.add_parser(measure.__name__, help=measure.__doc__).set_defaults(measure=measure)
    for name in ("pairs", "tables"):
        commands.choices[name].add_argument("names", nargs="*", help="by default, every set")
    about = "rounds of ten answers"
    commands.choices["tables"].add_argument("--rounds", type=int, default=10, help=about)
    commands.choices["splink"].add_argument("--repeats", type=int, default=3)
    sizes = [100_000, 300_000, 1_000_000]
    commands.choices["scale"].add_argument("--rows", type=int, nargs="+", default=sizes)

    options = parser.parse_args()
    for index, row in enumerate(options.measure(options)):
        lines = table([*row], [[*row.values()]]).splitlines()
        print(*(lines[-1:] if index else lines), sep="\n", flush=True)


if __name__ == "__main__":
    main()
