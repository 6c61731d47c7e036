"""The methods by name. Each module is imported only when its method is created."""

from collections.abc import Mapping
from typing import Any

from gaitpipe.errors import GaitpipeError, suggest_choice
from gaitpipe.methods.base import Method
from gaitpipe.plugins import import_object

_CURVES = "gaitpipe.methods.correlation_curves:CorrelationCurves"
_GGE = "gaitpipe.methods.gge:GrassmannGraphEmbedding"
_GRASSMANN = "gaitpipe.methods.grassmann_nn:GrassmannNearestNeighbour"
_M2LPP = "gaitpipe.methods.multi_view_lpp:MultiNonlinearLpp"
_MKMLPP = "gaitpipe.methods.multi_view_lpp:MultiKernelLpp"
_SPARSE_VTM = "gaitpipe.methods.sparse_vtm:SparseViewTransformation"
_SVD_VTM = "gaitpipe.methods.svd_vtm:SvdViewTransformation"

_KERNELS = {"proj": "projection", "cc": "correlation"}
_GGE_GRAPHS = {
    f"{graph}-{weights}": {"graph": graph, "weights": weights}
    for graph in ("global", "local")
    for weights in ("sm", "hk")
}
_GGE_SPARSE = {
    f"adaptive-{sparse.replace('+', '-')}": {"graph": "adaptive", "sparse": sparse}
    for sparse in ("sr1", "sr2", "sm+sr", "hk+sr")
}
_GGE_VARIANTS = {
    f"gge-{code}-{mode}-{graph}": {"kernel": kernel, "supervised": mode == "sup", **settings}
    for code, kernel in _KERNELS.items()
    for mode, adaptive in (("unsup", {"adaptive-sr": {"graph": "adaptive"}}), ("sup", _GGE_SPARSE))
    for graph, settings in (_GGE_GRAPHS | adaptive).items()
}

# For each name, the import path of the class and the settings that the name implies.
METHODS: dict[str, tuple[str, Mapping[str, Any]]] = {
    "gei-nn": ("gaitpipe.methods.gei_nn:GeiNearestNeighbour", {}),
    "gei-lda": ("gaitpipe.methods.gei_lda:GeiLda", {}),
    "gei-centred": ("gaitpipe.methods.view_baselines:CentredGei", {}),
    "outline-nn": ("gaitpipe.methods.view_baselines:OutlineNearestNeighbour", {}),
    "correlation-curves": (_CURVES, {}),
    "correlation-curves-scaled": (_CURVES, {"scale": True}),
    "grassmann-cc": (_GRASSMANN, {}),
    "grassmann-proj": (_GRASSMANN, {"kernel": "projection"}),
    "gge": (_GGE, {}),
    **{name: (_GGE, settings) for name, settings in _GGE_VARIANTS.items()},
    "msr": ("gaitpipe.methods.msr:MultiViewSubspaces", {}),
    "min-fusion": ("gaitpipe.methods.min_fusion:MinimumFusion", {}),
    "sparse-vtm": (_SPARSE_VTM, {}),
    "sparse-vtm-dense": (_SPARSE_VTM, {"sparsity": 40}),
    "sparse-vtm-literal": (
        _SPARSE_VTM,
        {
            "patch_shape": "square",
            "patch_size": 80,
            "centre": False,
            "ridge": 0,
            "unit_codes": False,
        },
    ),
    "svd-vtm": (_SVD_VTM, {}),
    "svd-vtm-unit": (_SVD_VTM, {"unit_codes": True}),
    "tlpp": ("gaitpipe.methods.tlpp:TensorLpp", {}),
    "m2lpp-sl": (_M2LPP, {}),
    "mkmlpp-sl": (_MKMLPP, {}),
    "mkmlpp-sl-diverse": (_MKMLPP, {"kernel_inputs": "cues"}),
    "m2lpp-fixed": (_M2LPP, {"similarity": "fixed"}),
    "mkmlpp-fixed": (_MKMLPP, {"similarity": "fixed"}),
    "recommended": ("gaitpipe.methods.recommended:Recommended", {}),
    "pretrained": ("gaitpipe.methods.pretrained:Pretrained", {}),
    "gaitbase": ("gaitpipe.methods.gaitbase:GaitBase", {}),
    "external": ("gaitpipe.methods.external:External", {}),
}


def create(name: str, **settings: Any) -> Method:
    """Create an unfitted method.

    Parameters
    ----------
    name : str
        A method's name, such as `gei-lda`, or an import path, such as `my_module:MyMethod`.
    **settings
        Its parameters, which are validated.
    """
    if name not in METHODS and ":" not in name:
        raise GaitpipeError(f"Unknown method {name!r}. {suggest_choice(name, METHODS)}")
    path, implied_settings = METHODS.get(name, (name, {}))
    method_class = import_object(path)
    if not (isinstance(method_class, type) and issubclass(method_class, Method)):
        raise GaitpipeError(f"{path} is not a subclass of gaitpipe.methods.base.Method.")
    settings = method_class.validate_params({**implied_settings, **settings})
    try:
        return method_class(**settings)
    except TypeError as error:
        raise GaitpipeError(f"{name} cannot be created: {error}.") from error
