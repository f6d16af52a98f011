"""Train the reader for one round: `python -m veridic.train.reader DATA OUTPUT --tokens N --start FOLDER`."""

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
    tokens: Annotated[int, typer.Option(min=1, help="How much to read.")] = 1_000_000,
    start: Annotated[Path | None, typer.Option(help="Go on from these weights, and with rows that they lack.")] = None,
    layers: Annotated[int, typer.Option(min=1, help="Adapt so many layers at the top.")] = 12,
    learning_rate: float = 3e-4,
) -> None:
    with tqdm(unit="step", mininterval=5) as bar:

        def progress(step: int, total: int, note: str) -> None:
            bar.total = total
            bar.set_postfix_str(note, refresh=False)
            bar.update(step - bar.n)

        try:
            run(Round(data, output, tokens, start, layers, learning_rate), progress)
        except UsageError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    typer.run(main)
