"""Make a simulator move as the recorded robot does.

A kind of robot gives `priors` for its parameters, and residuals between its simulator and a log. The `solver`
fits them, `uncertainty` says how well the log pins them down, `validation` scores the fit on what it has not
seen, and the `verdict` turns that into `findings`.
"""
