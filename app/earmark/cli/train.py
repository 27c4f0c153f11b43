"""`earmark train`: models from your own folders."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from earmark.cli import options as o
from earmark.cli.output import progress_bars
from earmark.errors import InvalidInputError, missing_extra

if TYPE_CHECKING:
    from earmark.speakers.model import SpeakerModel
    from earmark.training.speakers.split import Split

app = o.group("Train models on folders of audio.")

Noises = Annotated[
    list[Path] | None,
    Option("--noise", exists=True, help="A folder of noise or music. May be repeated."),
]
Seed = Annotated[int, Option(min=0, help="Seed of the random generator.")]
Bundle = Annotated[
    Path, Option(dir_okay=False, help="The bundle to write. Its stem names the model.")
]
Credits = Annotated[
    Path | None,
    Option(exists=True, dir_okay=False, help="A text file that credits the audio's makers."),
]


@app.command()
def embedder(
    speech: o.Labelled,
    out: Annotated[Path, Option(dir_okay=False, help="The ONNX file to write.")],
    noise: Noises = None,
    minutes: Annotated[float, Option(min=0.01, help="How long to train.")] = 110,
    start_from: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="An earlier ONNX file to improve on."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Train a speaker embedding network. Run it again to continue after an interruption."""
    import numpy as np

    from earmark.training.corpus import held_out_names, read_domains, read_noises, read_speakers

    try:
        from earmark.training.embedder import EmbedderConfig, train_embedder
        from earmark.training.export import export_onnx
    except ImportError as error:
        raise missing_extra("Training a network needs PyTorch", "train") from error
    domains = read_domains(speech).values()
    clips = [clip for domain in domains for clip in domain]
    held_out = {name for domain in domains for name in held_out_names(domain)}
    out.parent.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        network, features = train_embedder(
            read_speakers([clip for clip in clips if clip.label not in held_out], progress),
            read_noises(noise or [], progress),
            out.with_suffix(".checkpoint"),
            EmbedderConfig(minutes=minutes),
            np.random.default_rng(seed),
            progress,
            start_from.read_bytes() if start_from else None,
        )
    export_onnx(network, features, out)
    print(f"Wrote {out}. Build a model around it with: earmark train speakers --embedder {out}")


@app.command()
def detector(
    speech: o.Labelled,
    out: Annotated[Path, Option(dir_okay=False, help="The ONNX file to write.")],
    noise: Noises = None,
    minutes: Annotated[float, Option(min=0.01, help="How long to train.")] = 20,
    seed: Seed = 0,
) -> None:
    """Train the network that finds speech, from clean speech and from sounds that are not."""
    import numpy as np

    from earmark.training.corpus import read_domains, read_noises, read_sample
    from earmark.training.detector.scenes import Scenes, clean_talk

    try:
        from earmark.training.detector.network import train_detector
    except ImportError as error:
        raise missing_extra("Training a network needs PyTorch", "train") from error
    out.parent.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        talk = [clean_talk(read_sample(clips, progress)) for clips in read_domains(speech).values()]
        scenes = Scenes(talk, read_noises(noise or [], progress), np.random.default_rng(seed))
        out.write_bytes(train_detector(scenes, minutes, progress))
    print(f"Wrote {out}. Build a model around it with: earmark train speakers --detector {out}")


@app.command()
def speakers(
    speech: o.Labelled,
    out: Bundle,
    noise: Noises = None,
    embedder: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="An ONNX network: a file, or hf:owner/repo/file. Without one, only a GMM is used.",
        ),
    ] = None,
    front_end: Annotated[
        Literal["earmark", "wespeaker", "3d-speaker", "waveform"] | None,
        Option(help="What the network takes. Default: by its metadata, or its input's shape."),
    ] = None,
    gmm: Annotated[bool, Option(help="Fuse the network with a GMM.")] = True,
    calibrate_on: Annotated[
        list[Path] | None,
        Option(exists=True, help="Speakers for calibration alone. May be repeated."),
    ] = None,
    detector: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="From `train detector`. Default: the built-in."),
    ] = None,
    components: Annotated[int, Option(min=2, max=2048, help="Size of each UBM.")] = 256,
    ubm: Annotated[Literal["em", "vb"], Option(help="How the UBMs are trained.")] = "em",
    scheduler: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="A Dask scheduler. Default: this machine's cores."),
    ] = None,
    credits: Credits = None,
    seed: Seed = 0,
) -> None:
    """Train and calibrate a speaker model. Give each kind of speech as a folder of its own."""
    import numpy as np

    from earmark.extractors.hub import read_network
    from earmark.extractors.network import OnnxEmbedder
    from earmark.extractors.speech_network import NeuralDetector, builtin_detector
    from earmark.services.settings import Settings
    from earmark.training.corpus import each_warning_once, read_domains
    from earmark.training.speakers.model import SpeakerConfig, train_speaker_model
    from earmark.training.speakers.split import Split
    from earmark.training.workers import open_workers

    if not embedder and (front_end or not gmm):
        raise InvalidInputError("invalid_field", "--no-gmm and --front-end need an --embedder.")
    split = Split.of(read_domains(speech), read_domains(calibrate_on or []))
    config = SpeakerConfig(
        NeuralDetector(detector.read_bytes()) if detector else builtin_detector(),
        OnnxEmbedder.of(read_network(embedder), front_end) if embedder else None,
        components if gmm else None,
        ubm_by_vb=ubm == "vb",
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    with each_warning_once():
        with open_workers(Settings.load().threads, scheduler) as workers, progress_bars() as bars:
            model, facts = train_speaker_model(
                split, noise or [], config, workers, np.random.default_rng(seed), bars
            )
        _write(out, "speakers", model, facts, credits)
        _compare_with_current(model, split)


def _compare_with_current(model: "SpeakerModel", split: "Split") -> None:
    from earmark.evaluation.speakers import held_out_errors
    from earmark.services.models.current import current_speaker_model

    name, current = current_speaker_model()
    with progress_bars() as progress:
        n_speakers, (new, old) = held_out_errors(split, [model, current], progress)
    print(
        f"Equal error rate on {n_speakers} held-out speakers: {new:.1%} for this model, and "
        f"{old:.1%} for the current one, {name}. A model that was trained on them looks too good."
    )


@app.command()
def sounds(
    clips: o.Labelled,
    out: Bundle,
    pattern: o.Pattern = None,
    settings: o.RecipeSettings = None,
    other: Annotated[
        list[Path] | None,
        Option(
            exists=True,
            help="Sounds of no class, laid out like the clips. Default: a small built-in set.",
        ),
    ] = None,
    credits: Credits = None,
    seed: Seed = 0,
) -> None:
    """Train a classifier that can replace the built-in one. For one more, see `earmark teach`."""
    import numpy as np

    from earmark.audio.folders import labelled_clips
    from earmark.sounds.recipe import Recipe
    from earmark.training.sounds.background import Background
    from earmark.training.sounds.classifier import train_classifier, training_facts
    from earmark.training.sounds.examples import read_examples

    recipe = Recipe(**o.parse_settings(settings))
    out.parent.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        examples = read_examples(labelled_clips(clips, pattern), progress)
        rng, background = np.random.default_rng(seed), None
        if other:
            background = Background.of(read_examples(labelled_clips(other, pattern), progress), rng)
        model, validation = train_classifier(examples, recipe, rng, progress, background)
    _write(out, "sounds", model, training_facts(examples, recipe, model, validation), credits)


def _write(
    out: Path,
    kind: Literal["speakers", "sounds"],
    model: object,
    facts: dict[str, Any],
    credits: Path | None,
) -> None:
    from earmark.bundles.archive import Card, pack, publish

    thanks = credits.read_text(encoding="utf-8-sig") if credits else ""
    publish(
        pack(Card(kind, out.stem, shlex.join(["earmark", *sys.argv[1:]]), thanks, facts), model),
        out,
    )
    print(f"Wrote {out}. To use it: earmark models add {out}, then earmark models use {out.stem}")
