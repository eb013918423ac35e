"""The parameters that the primal-dual methods share."""

from typing import Annotated, Literal

from sepbench.plugin import Param

RELAXATION = Param("α, the share of each update that is taken", 0.01, 1.99)
Values = Annotated[
    Literal["tuned", "printed"], Param("where unset parameters come from: our tuning, or the paper's Table 1")
]
Lambda1 = Annotated[float | None, Param("λ1, the threshold on frames; if unset it follows the clip", 0, 1000)]
Lambda2 = Annotated[float | None, Param("λ2, the threshold on points; if unset it follows the clip", 0, 1000)]
Kappa = Annotated[float | None, Param("κ, how much of the thresholds' bias is undone", 1, 100)]
Delta = Annotated[float | None, Param("δ, the share of bins or frames whose weight is cut", 0, 0.99)]
Floor = Annotated[float | None, Param("the least gain that a frame's mask can have", 0, 0.99)]
Tolerance = Annotated[
    float | None, Param("how far a point may lie from a source, as a share of the gap to the next", 0, 100)
]
Relaxation = Annotated[float | None, RELAXATION]
