"""The locations of the workflow, its profiles and the shipped studies."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel has these directories inside the package; a checkout has them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "workflow").is_dir() else _PACKAGE.parent

SNAKEFILE = _ROOT / "workflow" / "Snakefile"
DEFAULT_PROFILE = _ROOT / "profiles" / "default"
SLURM_PROFILE = _ROOT / "workflow" / "profiles" / "slurm"
STUDY_DIRECTORY = _ROOT / "config"


def list_shipped_studies() -> dict[str, Path]:
    """Return the file of each shipped study, by name."""
    files = {path.stem: path for path in sorted(STUDY_DIRECTORY.glob("*.yaml"))}
    return {"demo": files.pop("config"), **files}
