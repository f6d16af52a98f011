"""Train the reader for one round: `python -m veridic.train.reader DATA OUTPUT`."""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer
from tqdm import tqdm

from veridic.errors import UsageError
from veridic.train.reader.rounds import Round, run


def main(
    data: Annotated[Path, typer.Argument(help="The benchmarks' folder, with the public sets in `reader`.")],
    output: Annotated[Path, typer.Argument(help="The folder for the weights.")],
    share: Annotated[float, typer.Option(min=1e-6, help="How much of the whole mixture to read.")] = 1.0,
    start: Annotated[Path | None, typer.Option(help="Go on from these weights, and with rows that they lack.")] = None,
    learning_rate: float = 3e-4,
    fast: Annotated[bool, typer.Option(help="Also train the base-size encoder, with the large as teacher.")] = False,
    seconds: Annotated[float, typer.Option(min=1, help="End on time, even if examples are left.")] = math.inf,
) -> None:
    with tqdm(unit="step", mininterval=5) as bar:

        def progress(step: int, total: int, note: str) -> None:
            bar.total = total
            bar.set_postfix_str(note, refresh=False)
            bar.update(step - bar.n)

        try:
            run(Round(data, output, share, start, learning_rate, fast, seconds), progress)
        except UsageError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    typer.run(main)
