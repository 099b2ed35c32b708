"""The SyFlow search. Importing this loads torch and nflows.

Where it departs from the paper, and why:

- A feature's weight is folded into its bounds, since it only moves where membership passes ½.
- Features are ranks, so units and outliers do not matter. Levels and missing values have terms.
- Flows begin with the target's own CDF. All rows then need no flow, and ties are no special case.
- Three small flows stand beside the spline. They never lag the rule, and see fainter effects.
- The spline is trained on counts in bins, so one call of nflows serves all starts. A histogram
  takes its place in screening and pruning, and for classes with no order.
- Starts are single conditions, since a rule of all rows has no gradient.
- Conditions pay for selection bias. Local refinement follows, as soft bounds settle inside an edge.
- Covered rows earn nothing. With the paper's regulariser alone, repeating a rule beats finding
  another of the same distribution.
"""

from syflow_widgets.search.syflow.pipeline import frontier, search

__all__ = ["frontier", "search"]
