"""Several threads against one, by the clock: `evolve` and `select` on TRAIN, then `parse` on TEST.

Start-up runs on one thread, so `parse` gets TEST several times over.
"""

import measure


def main() -> None:
    options = measure.options(__doc__, "train", "test")
    options.add_argument("--jobs", type=int, default=2)
    options.add_argument("--copies", type=int, default=10, help="of TEST")
    given = options.parse_args()
    with measure.scratch() as folder:
        measure.compile_kernels(measure.clean_trees(given.train, folder), folder)
        trees = measure.clean_trees(given.test, folder)
        test = measure.write(folder / "test.mrg", trees * given.copies)
        induced, best, result = folder / "induced.rules", folder / "best.rules", folder / "result"
        measure.run(measure.grammarlab("induce", given.train), output=induced)
        society = folder / "society.parquet"
        for name, source in ("evolve", induced), ("select", society), ("parse", best):
            times, results = [], set()
            for jobs in (1, given.jobs):
                stage = measure.grammarlab(name, source, "--jobs", jobs)
                command = measure.parse(best, test, jobs) if name == "parse" else stage
                times.append(measure.run(command, output=result).wall)
                results.add(result.read_bytes())
            print(
                f"{name}: {times[0]:.1f} s on one thread, {times[1]:.1f} s on {given.jobs}, "
                f"{times[0] / times[1]:.2f} times; {'same' if len(results) == 1 else 'other'} bytes"
            )
            if name == "evolve":
                result.replace(society)
            elif name == "select":
                result.replace(best)
                measure.run(measure.parse(best, given.test))  # compiles


if __name__ == "__main__":
    main()
