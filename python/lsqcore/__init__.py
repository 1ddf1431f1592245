"""Fast and accurate least squares on a tuned Householder kernel."""

from ._f_test import FTest, f_test
from ._linear_fit import LinearFit
from ._lsqcore import __version__
from ._lstsq import LstsqResult, lstsq
from ._ols import design_matrix, ols
from ._polyfit import polyfit
from ._polynomial_fit import PolynomialFit, RobustPolynomialFit
from ._results import ConvergenceWarning, RankWarning
from ._robust import biweight, robust_fit
from ._robust_fit import RobustFit
from ._runtime import BuildInfo, build_info, get_num_threads, set_num_threads
from ._select_degree import DegreeSelection, select_degree

__all__ = [
    "BuildInfo",
    "ConvergenceWarning",
    "DegreeSelection",
    "FTest",
    "LinearFit",
    "LstsqResult",
    "PolynomialFit",
    "RankWarning",
    "RobustFit",
    "RobustPolynomialFit",
    "__version__",
    "biweight",
    "build_info",
    "design_matrix",
    "f_test",
    "get_num_threads",
    "lstsq",
    "ols",
    "polyfit",
    "robust_fit",
    "select_degree",
    "set_num_threads",
]

# Pickles name a class by its module. The public one stays put when files move.
for _result in (
    DegreeSelection,
    FTest,
    LinearFit,
    LstsqResult,
    PolynomialFit,
    RankWarning,
    ConvergenceWarning,
    RobustFit,
    RobustPolynomialFit,
):
    _result.__module__ = __name__
