"""Draw hard conditions on the training portraits and paste faces into scenes, for the finder to learn from."""

import pickle

from fairgaze.io.output import atomic
from training.arguments import arguments
from training.pack import is_validation, load_photos
from training.parallel import make_many
from training.scenes import Composer


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--altered", type=int, default=30_000)
    parser.add_argument("--composed", type=int, default=5_000)
    args = parser.parse_args()

    composer = Composer([photo for photo in load_photos(args.work) if not is_validation(photo.name)])
    scenes = {
        "real": composer.real,
        "portraits": composer.portraits,
        "altered": make_many(composer.altered_portrait, args.altered),
        "composed": make_many(composer.compose, args.composed),
    }
    with atomic(args.work / "scenes.pickle") as scratch:
        scratch.write_bytes(pickle.dumps(scenes))


if __name__ == "__main__":
    main()
