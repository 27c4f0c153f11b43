"""`earmark train`: models from your own folders."""

from pathlib import Path
from typing import Annotated

import typer

from earmark.cli.output import progress_bars

app = typer.Typer(help="Train models on folders of audio.", no_args_is_help=True)

Speech = Annotated[list[Path], typer.Argument(help="Folders laid out as <speaker>/<session>.")]
Noises = Annotated[
    list[Path] | None,
    typer.Option("--noise", exists=True, help="A folder of noise or music. May be repeated."),
]
Seed = Annotated[int, typer.Option(min=0, help="Seed of the random generator.")]


@app.command()
def embedder(
    speech: Speech,
    out: Annotated[Path, typer.Option(help="The ONNX file to write.")],
    noise: Noises = None,
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to train.")] = 110,
    seed: Seed = 0,
) -> None:
    """Train a speaker embedding network. Run it again to continue after an interruption."""
    import numpy as np

    from earmark.training.corpus import read_noises, read_speakers, split_held_out
    from earmark.training.embedder import EmbedderConfig, export_onnx, train_embedder

    out.parent.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        network = train_embedder(
            split_held_out(read_speakers(speech, progress))[0],
            read_noises(noise or [], progress),
            out.with_suffix(".checkpoint"),
            EmbedderConfig(minutes=minutes),
            np.random.default_rng(seed),
            progress,
        )
    export_onnx(network, out)
