"""The numbers of the default recipe that were chosen by the results that they give.

`Tuning` acts on every table, and was chosen by the mean score of many. Each `Guard` tells one kind
of input from the rest, and was set on simulated tables of that kind. The script
`examples/benchmarks/tuning.py` moves each of them, and switches each rule off.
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


class Guard:
    # Repeated values.
    #: A spike holds this share of the rows, and this many times as much as the values beside it.
    spike_share = 0.01
    spike_ratio = 3.0
    #: Amid values that seldom repeat, it must hold this share.
    inner_spike_share = 0.1
    #: In an unbroken scale of this many values or fewer, as from 0 to 10, each is a category.
    few_levels = 11
    #: A spike is cut down to the floor of its valley if that is this deep; less if it is less so.
    clear_dip = 0.25
    #: The other values are a body if they hold this share of the rows.
    body_share = 0.03
    #: Beyond this many widths of the body, a spike is no part of the same amount but a group.
    widest_gap = 2.5
    #: The rest of the table vouches for a column fully if it explains this share of its variance.
    explained = 0.6
    #: Columns that agree in fewer values than this are categories that agree.
    twin_levels = 6
    #: Successive steps of a rounding differ by less than this share.
    uneven_step = 0.06
    #: A gap over this many times those beside it is empty. No simple fraction is near it.
    widest_step = 2.47
    #: Values at uneven steps still fill this share of their cells.
    least_filled = 0.25

    # Repeated rows.
    #: A row this many times heavier than the usual one is an atom; if isolated, it is spread out.
    atom_weight = 8
    #: It is so if its nearest point is this many times farther than that one's neighbours.
    atom_distance = 2
    #: Up to this many distinct rows, each often repeated, are values in their own right.
    few_rows = 12
    #: Repeats are observations up to this many times what independent columns would give.
    chance_repeats = 2.0

    # Categories.
    #: A category is blurred further if some number decides more than this share of it.
    redundant = 0.4
    #: What a latent class must add to the log-likelihood per parameter. Chance adds a half.
    parameter_cost = 1.5

    # Shapes that the usual steps would spoil.
    #: A stretch of a column is empty if it is this many times the span of the values beside it.
    #: Chance does that about once in a million gaps.
    empty_stretch = 2.2
    #: Groups that are squashed by less than this factor keep their neighbours.
    harmless_distortion = 1.2
    #: Fragments that span more directions than this lie on no ring or sheet.
    thin_dimension = 8
    #: Two looks at one space seldom differ by this much in the root of their evidence.
    blurring = 0.6
    #: A jump in distance of this many times the mean comes to 1% of random points.
    clump_jump = 7.0
    #: The points lie in clumps if this share of them have a jump among their distances.
    clumped_share = 0.15
    #: With fewer points than this per cluster, others may have been missed.
    points_per_cluster = 50
    #: A broad valley is the one to follow unless a narrow gap is more significant, by this factor.
    gap_lead = 1.2
    #: Bells are like their clusters if draws from them are less than this much lonelier, as a log.
    bell_strain = 0.05
    #: If not, they draw a border only if it cuts at most this many times the links of the other,
    more_links = 2.0
    #: and moves at most this many times the points that they expect to be misplaced.
    more_moved = 2.0
    #: A bell of fewer points than this moves none of them.
    fewest_under_bell = 100

    # Background and rare groups.
    #: Fewer rows than this are strays, and make neither.
    fewest_rows = 20
    #: In deviations of a background's band, a depth that chance does not reach.
    beyond_chance = 5.0
    #: A background has under this many points just below its band, for each one in it.
    blurred_edge = 0.25
    #: Across a faint one, the log density falls by less than this.
    thinning_out = 1.3
    #: On the usual axis, this share of a background lies on either side of the groups' middle,
    least_on_a_side = 0.02
    #: and this share of it lies farther from its own middle than the groups' usual point.
    outer_share = 0.05
    #: The groups' mean lies within this many deviations of the background's.
    off_centre = 3.5
    #: Less than this share of the room between them is empty.
    void_share = 0.1
    #: There, a group reaches this many radii beyond its points.
    reach_in_background = 1.5
    #: Less than this share of a rare group's links leave it.
    leaving_links = 0.1
    #: Around its rows, the sample is at least this many times thinner than it is near by.
    least_contrast = 4.0
    #: A piece may lack the outer rows of its group, but holds this share.
    inner_share = 0.7
    #: Even in pieces, a group has at most this many times a piece's rows right beside it.
    most_beside = 4
    #: A code for no value sets rows apart, of which less than this share hold another value.
    other_values = 0.1
