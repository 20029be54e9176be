"""Third-party model files and libraries: finding, fetching and checking them."""

import bz2
import hashlib
import os
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType

from platformdirs import user_cache_path

from fairgaze.core.errors import InputError

FOLDER_VARIABLE = "FAIRGAZE_MODELS"
TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class ModelFile:
    name: str
    url: str
    sha256: str  # of the unpacked file
    system_path: Path | None = None


DLIB_LANDMARKS = ModelFile(
    "shape_predictor_68_face_landmarks.dat",
    "https://dlib.net/files/shape_predictor_68_face_landmarks.dat.bz2",
    "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
    Path("/usr/share/dlib/shape_predictor_68_face_landmarks.dat"),  # Debian's libdlib-data
)
RETINAFACE = ModelFile(
    "retinaface.onnx",
    "https://raw.githubusercontent.com/kgzhwang/Pytorch_Retinaface/6e724185520256cfa136feb4910203b1f55c5274/FaceDetector.onnx",
    "e0e19bad8494b3f7a7edb39a90194ff055923e13a3453569a454386f857fe538",
)
FACE_LANDMARKER = ModelFile(
    "face_landmarker.task",
    "https://storage.googleapis.com/mediapipe-models/face_landmarker/face_landmarker/float16/1/face_landmarker.task",
    "64184e229b263107bc2b804c6625db1341ff2bb731874b0bcc2fe6544e0bc9ff",
)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"this method needs fairgaze's [{extra}] extra ({error}); in fairgaze's folder: pip install \".[{extra}]\""
        ) from error


def model_path(model: ModelFile) -> Path:
    """A checked copy of the model: from FAIRGAZE_MODELS, the system or an earlier download, else from its makers."""
    folder = os.environ.get(FOLDER_VARIABLE)
    provided = Path(folder).expanduser() / model.name if folder else None
    try:
        if provided and provided.exists():
            if not _is_intact(provided, model):
                raise InputError(f"{provided}: damaged, or another model (wrong checksum); replace it from {model.url}")
            return provided
        if model.system_path and model.system_path.exists() and _is_intact(model.system_path, model):
            return model.system_path
    except OSError as error:
        raise InputError(f"{error.filename}: this model file cannot be read: {error.strerror}") from error
    return _downloaded(model)


def download_folder() -> Path:
    return user_cache_path("fairgaze", appauthor=False) / "models"


def _is_intact(path: Path, model: ModelFile) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == model.sha256


def _downloaded(model: ModelFile) -> Path:
    import pooch

    packed = model.url.endswith(".bz2")

    def fetch(url: str, target: str, _: object) -> None:
        pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=1 << 16)(url, target, None)
        if packed:  # here, so that pooch checks and keeps the unpacked file
            Path(target).write_bytes(bz2.decompress(Path(target).read_bytes()))

    try:
        return Path(pooch.retrieve(model.url, model.sha256, model.name, download_folder(), downloader=fetch))
    except (OSError, ValueError) as error:
        if (response := getattr(error, "response", None)) is not None:
            response.close()  # which pooch leaves open
        cause = "wrong checksum" if isinstance(error, ValueError) else error
        raise InputError(
            f"{model.name} could not be downloaded ({cause}); try again, or get {model.url}"
            f"{', unpack it,' * packed} and put it as {model.name} in a folder that {FOLDER_VARIABLE} names"
        ) from error
