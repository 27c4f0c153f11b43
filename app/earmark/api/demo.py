"""A server with synthetic sample voices already enrolled."""

from typing import Any

from earmark.api.access import is_exposed
from earmark.api.server import address_of, require_free_port, run
from earmark.audio.folders import labelled_clips
from earmark.samples import SAMPLES
from earmark.services.earmark import Earmark

_GALLERY = "demo"


def serve_demo(**overrides: Any) -> None:
    earmark = Earmark(upgrade=False, **overrides)  # The job workers will do it.
    require_free_port(earmark.settings)
    for clip in labelled_clips([SAMPLES / "voices"]):
        earmark.enroll(clip.label, clip.path, gallery=_GALLERY)
    # Stored keys cannot be shown again, so each start makes the one that its link needs.
    guarded = earmark.keys.ring().required or is_exposed(earmark.settings)
    key = earmark.keys.create("demo", replace=True) if guarded else None
    run(earmark, _greeting(earmark, key))


def _greeting(earmark: Earmark, key: str | None) -> str:
    clips, address = SAMPLES / "clips", address_of(earmark.settings)
    names = ", ".join(s.speaker for s in earmark.speakers.list(gallery=_GALLERY).items)
    lines = [f"\nEnrolled in the gallery '{_GALLERY}': {names}. The samples are synthetic.\n"]
    for name in ("voice-a.opus", "stranger.opus"):
        found = earmark.identify(clips / name, gallery=_GALLERY)
        posterior = found.candidates[0].posterior if found.speaker else found.unknown_posterior
        lines.append(
            f"  identify {name:14} {found.speaker or 'a stranger':11} posterior {posterior:.3f}"
        )
    heard = earmark.classify(clips / "music.opus")
    label, posterior = heard.label or "unknown", heard.classes[0].posterior
    lines.append(f"  classify {'music.opus':14} {label:11} posterior {posterior:.3f}")
    lines.append(f"\nConsole: {address}/#gallery={_GALLERY}{f'&key={key}' if key else ''}")
    lines.append(f"API:     {address}/docs")
    if key:
        lines.append(f'Header:  "Authorization: Bearer {key}"')
    return "\n".join([*lines, "Press Ctrl+C to stop.\n"])
