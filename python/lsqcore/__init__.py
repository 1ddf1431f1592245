"""Fast and accurate least squares on a tuned Householder kernel."""

import importlib
from typing import TYPE_CHECKING

from . import _threadpoolctl  # noqa: F401
from ._lsqcore import __version__ as __version__

# Each module is loaded when one of its names is first used, which keeps the import quick.
_NAMES = {
    "_accumulator": "Accumulator",
    "_cross_validate": "CrossValidation cross_validate",
    "_curve_fit": "curve_fit",
    "_f_test": "FTest f_test",
    "_latent_fit": "LatentFit",
    "_linear_fit": "LinearFit",
    "_low_rank": "LowRankModel subspace_distance",
    "_lstsq": "LstsqResult lstsq",
    "_mapping": "Mapping fit_mapping",
    "_nonlinear_fit": "CurveFit",
    "_ols": "design_matrix ols",
    "_pca": "als pca ppca",
    "_pls": "pcr pls",
    "_plsregress": "PlsregressResult PlsregressStats plsregress",
    "_polyfit": "polyfit",
    "_polynomial_fit": "PolynomialFit RobustPolynomialFit",
    "_results": "ConvergenceWarning FoldWarning RankWarning",
    "_robust": "biweight robust_fit",
    "_robust_fit": "RobustFit",
    "_runtime": "BuildInfo build_info get_num_threads set_num_threads",
    "_saving": "load save",
    "_select_degree": "DegreeSelection select_degree",
    "_subspace_fit": "AlsFit PpcaFit SubspaceFit",
    "_warp": "Rectified rectify warp",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}

if TYPE_CHECKING:
    from ._accumulator import Accumulator as Accumulator
    from ._cross_validate import (
        CrossValidation as CrossValidation,
        cross_validate as cross_validate,
    )
    from ._curve_fit import curve_fit as curve_fit
    from ._f_test import FTest as FTest, f_test as f_test
    from ._latent_fit import LatentFit as LatentFit
    from ._linear_fit import LinearFit as LinearFit
    from ._low_rank import LowRankModel as LowRankModel, subspace_distance as subspace_distance
    from ._lstsq import LstsqResult as LstsqResult, lstsq as lstsq
    from ._mapping import Mapping as Mapping, fit_mapping as fit_mapping
    from ._nonlinear_fit import CurveFit as CurveFit
    from ._ols import design_matrix as design_matrix, ols as ols
    from ._pca import als as als, pca as pca, ppca as ppca
    from ._pls import pcr as pcr, pls as pls
    from ._plsregress import (
        PlsregressResult as PlsregressResult,
        PlsregressStats as PlsregressStats,
        plsregress as plsregress,
    )
    from ._polyfit import polyfit as polyfit
    from ._polynomial_fit import (
        PolynomialFit as PolynomialFit,
        RobustPolynomialFit as RobustPolynomialFit,
    )
    from ._results import (
        ConvergenceWarning as ConvergenceWarning,
        FoldWarning as FoldWarning,
        RankWarning as RankWarning,
    )
    from ._robust import biweight as biweight, robust_fit as robust_fit
    from ._robust_fit import RobustFit as RobustFit
    from ._runtime import (
        BuildInfo as BuildInfo,
        build_info as build_info,
        get_num_threads as get_num_threads,
        set_num_threads as set_num_threads,
    )
    from ._saving import load as load, save as save
    from ._select_degree import DegreeSelection as DegreeSelection, select_degree as select_degree
    from ._subspace_fit import AlsFit as AlsFit, PpcaFit as PpcaFit, SubspaceFit as SubspaceFit
    from ._warp import Rectified as Rectified, rectify as rectify, warp as warp
else:
    __all__ = sorted([*_HOMES, "__version__"])

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'lsqcore' has no attribute {name!r}")
        module = importlib.import_module(f"lsqcore.{_HOMES[name]}")
        return globals().setdefault(name, getattr(module, name))

    def __dir__():
        return [*globals().keys() | _HOMES.keys()]
