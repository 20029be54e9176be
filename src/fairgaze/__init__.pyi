from .auditing.audit import audit as audit
from .auditing.compare import compare as compare
from .auditing.comparison import Comparison as Comparison
from .auditing.result import Audit as Audit
from .core.errors import InputError as InputError
from .decide.events import Event as Event
from .detection.detect import Frame as Frame
from .detection.detect import detect as detect
from .detection.detect import detect_frames as detect_frames
from .detection.result import Face as Face
from .detection.result import Faces as Faces
from .labelling.sample import sample as sample
from .methods.settings import Settings as Settings
from .probes.probe import Probes as Probes
from .probes.probe import probe as probe
from .tuning.tune import Tuned as Tuned
from .tuning.tune import tune as tune

__version__: str
