from .api.dataset import GaitDataset as GaitDataset
from .api.dataset import load_dataset as load_dataset
from .api.embedding import embed as embed
from .api.evaluation import EvaluationResult as EvaluationResult
from .api.evaluation import evaluate as evaluate
from .features.templates import Templates as Templates
from .gallery import Gallery as Gallery
from .methods.base import Method as Method
from .methods.models import load_model as load_model
from .methods.models import save_model as save_model
from .methods.registry import create as create
from .tracking.pipeline import track_video as track_video

__version__: str
