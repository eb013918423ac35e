"""Learn the saliency model that sepbench ships, from the starter corpus."""

from sepbench import saliency
from sepbench.saliency.files import read_classes
from sepbench.saliency.frames import RATE
from sepbench.saliency.methods import DEFAULT_MODEL
from sepbench.suites.corpus import STARTER


def main() -> None:
    classes = {
        **STARTER.events,
        "music": [stem for stems in STARTER.songs.values() for stem in stems],
        "speech": [clip for speaker in STARTER.speakers for clip in speaker.clips],
    }
    saliency.learn(read_classes(dict(sorted(classes.items()))), RATE).save(DEFAULT_MODEL)


if __name__ == "__main__":
    main()
