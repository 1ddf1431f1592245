"""Estimators for scikit-learn.

`LinearRegression`, `PCA` and `PLSRegression` are subclasses of scikit-learn's, with its parameters,
defaults and attributes. They pass sparse input, and the few options that lsqcore has no method for,
on to it. Each estimator keeps lsqcore's own result as `result_`; a least-squares one is without its
rows, which would make the estimator as large as the data.
"""

from ._components import PCA, PCR, PLSRegression
from ._linear import LinearRegression, PolynomialRegression, RobustRegression

__all__ = [
    "PCA",
    "PCR",
    "LinearRegression",
    "PLSRegression",
    "PolynomialRegression",
    "RobustRegression",
]

for _name in __all__:  # Pickles name a class by its module, and this one stays put.
    globals()[_name].__module__ = __name__
