"""The exact search for risk scores. docs/methods.md gives the idea, and `fit` the dual bound.

Nothing rests on a fit having converged. A slope above 44 lowers the loss by at most exp(-22) of the
total weight, so only bounded coefficients count. Each bound loses their largest norm times the
dual residual, with its rounding error, and a fixed allowance for `exp` and `log`. Weights are
rounded down, which can only lower a loss. The tolerance covers all this, and ends the search on
separated data. Scores within about 5e-8 of the total weight count as tied.
"""
