"""Fast and accurate least squares on a tuned Householder kernel."""

from . import _threadpoolctl  # noqa: F401
from ._accumulator import Accumulator
from ._cross_validate import CrossValidation, cross_validate
from ._curve_fit import curve_fit
from ._f_test import FTest, f_test
from ._latent_fit import LatentFit
from ._linear_fit import LinearFit
from ._low_rank import LowRankModel, subspace_distance
from ._lsqcore import __version__
from ._lstsq import LstsqResult, lstsq
from ._mapping import Mapping, fit_mapping
from ._nonlinear_fit import CurveFit
from ._ols import design_matrix, ols
from ._pca import als, pca, ppca
from ._pls import pcr, pls
from ._plsregress import PlsregressResult, PlsregressStats, plsregress
from ._polyfit import polyfit
from ._polynomial_fit import PolynomialFit, RobustPolynomialFit
from ._results import ConvergenceWarning, FoldWarning, RankWarning
from ._robust import biweight, robust_fit
from ._robust_fit import RobustFit
from ._runtime import BuildInfo, build_info, get_num_threads, set_num_threads
from ._saving import load, save
from ._select_degree import DegreeSelection, select_degree
from ._subspace_fit import AlsFit, PpcaFit, SubspaceFit
from ._warp import Rectified, rectify, warp

__all__ = [
    "Accumulator",
    "AlsFit",
    "BuildInfo",
    "ConvergenceWarning",
    "CrossValidation",
    "CurveFit",
    "DegreeSelection",
    "FTest",
    "FoldWarning",
    "LatentFit",
    "LinearFit",
    "LowRankModel",
    "LstsqResult",
    "Mapping",
    "PlsregressResult",
    "PlsregressStats",
    "PolynomialFit",
    "PpcaFit",
    "RankWarning",
    "Rectified",
    "RobustFit",
    "RobustPolynomialFit",
    "SubspaceFit",
    "__version__",
    "als",
    "biweight",
    "build_info",
    "cross_validate",
    "curve_fit",
    "design_matrix",
    "f_test",
    "fit_mapping",
    "get_num_threads",
    "load",
    "lstsq",
    "ols",
    "pca",
    "pcr",
    "pls",
    "plsregress",
    "polyfit",
    "ppca",
    "rectify",
    "robust_fit",
    "save",
    "select_degree",
    "set_num_threads",
    "subspace_distance",
    "warp",
]

# Pickles name a class by its module. The public one stays put when files move.
for _name in __all__:
    if isinstance(_public := globals()[_name], type):
        _public.__module__ = __name__
