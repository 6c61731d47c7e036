"""Every path in a study's output directory. Fields in braces are also the rules' wildcards."""

REPORT = "report.html"
METRICS = "metrics.csv"
SEQUENCES = "sequences.csv"
FIGURE = "figures/{name}-{kind}.{suffix}"
FIGURE_SUFFIXES = ("svg", "pdf", "png", "csv")
TABLE = "tables/{name}.tex"
MODELS = "models/{experiment}/{method}.h5"
DISTANCES = "distances/{experiment}/{method}.h5"

STORE = "cache/{store}/{shard}.h5"
"""`store` is `masks`, `silhouettes` or `features/SIZE`, with a suffix where a sweep varies it."""
KERNELS = "cache/kernels/{variant}/{dimension}.h5"
TUNING = "cache/tuning/{experiment}/{method}.json"
SCORES = "cache/scores/{experiment}.json"
CHECKPOINTS = "cache/checkpoints"

# Their files are not recorded one by one: the whole directory is marked as gaitpipe's.
LISTING = "cache/listing"
FETCHED = "cache/fetched"
WALKERS = f"{FETCHED}/walkers.zip"
DOWNLOAD = f"{FETCHED}/download"

LOGS = ".gaitpipe/logs"
EPOCH = ".gaitpipe/epoch.json"
DATA_STATE = ".gaitpipe/data.json"
STATE = ".snakemake/gaitpipe"
PLAN = f"{STATE}/plan.json"
ERRORS = f"{STATE}/errors"


def get_listing_directory(has_data: bool) -> str:
    """Return where the user's data is listed, or else downloaded or generated data."""
    return LISTING if has_data else f"{FETCHED}/listing"


def list_shards(shard_count: int) -> list[str]:
    """Return the values of the `shard` field."""
    return [f"shard-{index}" for index in range(shard_count)]


def list_store_files(store: str, shard_count: int) -> list[str]:
    """Return the path of each shard of a store."""
    return [STORE.format(store=store, shard=shard) for shard in list_shards(shard_count)]
