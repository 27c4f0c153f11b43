"""The speaker model that a command would use, found without making a store."""

from contextlib import closing

from earmark.bundles.archive import SUFFIX, read_model
from earmark.services.models.registry import BUILTIN_FOLDER, Registry
from earmark.services.settings import Settings
from earmark.services.store import BUNDLES_FOLDER, Store
from earmark.speakers.model import SpeakerModel


def current_speaker_model() -> tuple[str, SpeakerModel]:
    """With its name."""
    settings = Settings.load()
    if not (settings.store / BUNDLES_FOLDER).is_dir():
        content = (BUILTIN_FOLDER / f"speakers{SUFFIX}").read_bytes()
        return "speakers", read_model(content, SpeakerModel)
    with closing(Store(settings)) as store:
        registry = Registry(store)
        model_id = registry.active_id("speakers")
        return registry.get(model_id).name, registry.load(model_id, SpeakerModel)
