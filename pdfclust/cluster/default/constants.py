"""The numbers of the default recipe that were chosen by the results that they give.

`examples/benchmarks/tuning.py` moves each of them, and switches each rule off. The numbers at the
top of the other files are budgets, definitions, and guards for one kind of input.
"""

from typing import NamedTuple


class Tuning(NamedTuple):
    # The space.
    #: A column starts to bend at this skewness, and is fully bent at twice as much.
    skew_onset: float = 1.0
    #: The share of rows at either end of a column that lies outside its usual range.
    tail_share: float = 0.005
    #: Noise on the categories' scores, as a share of the move that changing one category makes.
    level_noise: float = 0.45
    #: Rounds of finding fragments and making them round.
    whitening_rounds: int = 3
    #: Fragments whose variances differ by less than this factor are round already.
    round_enough: float = 2.4
    #: With this many points per axis, a covariance is shrunk halfway to a sphere.
    points_per_axis: float = 4.0
    #: And it is always shrunk by this share.
    least_shrinkage: float = 0.02

    # The graph.
    n_neighbours: int = 14
    #: A link fades beyond this many times the median distance to its far end's neighbours.
    link_reach: float = 2.0
    #: Fragments are as large as modularity would make them among this many points.
    fragment_scale: float = 1000.0

    # The evidence at a border.
    #: The larger group is met by its nearest part, this many times the size of the smaller.
    near_ratio: float = 2.0
    #: The narrowest kernel on the line between two groups, in their own deviations.
    line_width: float = 0.3
    #: The narrowest kernel with which the walk alone shows a valley, in lengths of a link.
    walk_width: float = 1.1
    #: Links count as missing up to this log ratio.
    neck_limit: float = 8.0
    #: The links to expect between two groups fall as this power of their length in links.
    length_power: float = 2.0

    # The strength of a split.
    #: A valley of this many standard errors is clear: with no neck, it just meets the bar.
    clear_valley: float = 5.05
    #: What a neck adds to log(1 + valley).
    neck_weight: float = 0.36
    #: The bar rises by this, times a power of the axes, for each e-fold by which a valley around
    #: the two groups is more than clear.
    isolation_weight: float = 0.26
    isolation_power: float = 0.42
    #: The bar falls by this times the share of all borders that are clear valleys.
    company_weight: float = 2.8
    #: It falls half as far inside a group that has this many faint borders per axis.
    company_borders: float = 10.0
    #: A split is beyond chance if its valley has this many standard errors,
    sure_valley: float = 3.2
    #: or if its margin is this over the root of the number of points.
    sure_margin: float = 15.0
    #: Without a valley, two latent classes must lie this many deviations apart.
    class_separation: float = 1.5

    #: Surveys taken when the first two disagree.
    most_surveys: int = 8


TUNING = Tuning()
