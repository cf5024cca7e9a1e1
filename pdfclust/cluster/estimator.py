"""`PDFCluster`: checks its input, runs a recipe, and cuts the tree."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
lazy import networkx as nx

from .._base.angles import find_angles
from .._base.arrays import Bools, Floats, Ints, Matrix, TableLike
from .._base.checks import (
    check_query_rows,
    check_training_rows,
    whole_fit,
)
from .._base.columns import Column, DiscreteFeatures, decode
from .._base.compiled import plain
from .._base.seeds import Seed
from . import allocation
from .default.recipe import fit_default
from .display import summary_html
from .geometry import fit_geometry, settle_metric
from .outliers import fit_outliers
from .probabilities import Predictor
from .published.recipe import fit_published
from .published.stages import allocate_in_stages
from .selection import TooFewModes, choose_seeds, suggest_cuts
from .settings import DefaultSettings, PublishedSettings, check_cut, check_settings
from .sparseness import are_background, find_limit
from .summits import Summits, find_summits, rows_at_home
from .sweep import grow_clusters
from .tree import as_graph

# Tried in turn where the usual tree has fewer modes than `n_clusters` asks for.
_NARROWER_SCALES = (0.85, 0.7, 0.5, 0.25)


class PDFCluster(ClusterMixin, BaseEstimator):
    """Clusters as the modes of a density, found without tuning.

    Parameters
    ----------
    n_clusters : int, optional
        Keep exactly this many modes, the strongest. By default the data decide, and may say one.
        If the tree has too few modes, and `bandwidth_scale` is not given, `fit` looks closer.
    min_cluster_size : float, optional
        The fewest rows (or least total weight) in a cluster. On a large table, a small value also
        enlarges the sample behind the tree, which shows small clusters that touch larger ones.
    background : bool or float, default=False
        True labels -1 the rows of a diffuse background, whose level is estimated; where there is
        none, only a few strays. A number is the share of the rows to label so, the sparsest.
    discrete_features : "from_dtype", None, list or dict, default="from_dtype"
        Column types: from a DataFrame's dtypes, all continuous, a list of the discrete columns, or
        a mapping from a column to "continuous", "integer", "boolean", "ordered", "nominal" or a
        list of ordered levels. Rounded numbers need no declaring.
    metric : {"auto", "euclidean", "cosine"}, default="auto"
        "auto" learns the columns' scales. "euclidean" keeps the given units, as for map metres or
        principal components. "cosine" ignores each row's length, as for embeddings or counts of
        words; "auto" means that for a sparse matrix of over 128 columns.
    geographic : (latitude, longitude), optional
        Two columns of degrees, taken as a place on the sphere.
    periodic : dict, optional
        From a column to the period at which it wraps, as in {"hour": 24}.
    interaction_order : "auto", int or None, default="auto"
        The order of the log-linear model behind the cell weights. "auto" is 2 where a useful
        table exists, and None fits no weights.
    solver : {"ipf", "glm"}, default="ipf"
        Iterative proportional fitting, or statsmodels' much slower GLM.
    bandwidth_scale : float, optional
        Multiplies the kernels' widths. The default is 1, except that the published recipe uses
        0.75 up to six columns.
    recipe : {"adaptive", "published"}, default="adaptive"
        See `PDFCluster.published`. The next seven settings belong to that recipe alone.
    kernel : {"gaussian", "t7"}, default="gaussian"
    adaptivity : float, default=0.0
        Silverman's alpha, from 0 to 1.
    graph : {"auto", "delaunay", "valley"}, default="auto"
        "auto" is Delaunay's up to six columns. One column always uses the sorted line.
    n_levels : "auto", int or None, default="auto"
        Levels in the grid; None sweeps every value of the density.
    n_stages : int, default=5
        Stages in which the rows outside the cores are allocated.
    standard_error : bool, default=True
        Order the allocation by the log density ratio over its standard error.
    core_bandwidth : bool, default=False
        Allocate with the bandwidth that found the cores, not with one per cluster.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the grid shifts of the cell weights. All other noise is fixed by the rows' values.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Numbered from 0 by falling mode height.
    core_labels_ : ndarray of shape (n_rows,)
        -1 outside the cores. A core is a cluster above the level at which it touches another.
    n_clusters_ : int
    modes_ : ndarray of shape (n_clusters_, n_columns)
        The densest row of each cluster; of dtype object if a column holds categories. A gap in it
        is filled from the next densest.
    strengths_ : ndarray of shape (n_clusters_,)
        The strength of each cluster's mode; the automatic cut keeps those of 1 or more.
    mode_strengths_ : ndarray of shape (n_modes,)
        The strengths of all modes, falling.
    suggested_cuts_ : list of int
        Up to three well-supported numbers of clusters for `cut`, the automatic choice first.
    tree_ : networkx.DiGraph
        As from `cluster_tree`; a node's `mode` is the number of a training row.
    log_density_ : ndarray of shape (n_rows,)
        `score_samples` of the training rows. Beyond 5000 distinct rows, the default recipe gives
        each row the value at a near point of the sample.
    outlier_scores_ : ndarray of shape (n_rows,)
        `outlier_score` of the training rows, each judged without itself.
    weights_ : ndarray of shape (n_rows,)
        The cell weights; all 1 if `interaction_order_` is None.
    interaction_order_ : int or None
        The order that was fitted.
    columns_ : tuple
        The name, kind and levels of each column.

    Notes
    -----
    The default recipe learns a space in which the clusters are round, cuts the neighbour graph
    into fragments, and joins them unless the density has a valley between them. The tree is built
    on a sample of 5000 to 15,000 rows, or more if the clusters are many, so time and memory are
    linear. Where clusters overlap, a skewed Student t for each draws the border.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> X[200:, 0] += 12
    >>> model = PDFCluster().fit(X)
    >>> np.bincount(model.labels_)
    array([200, 100])
    >>> model.predict([[0, 0], [11, 1]])
    array([0, 1])
    """

    columns_: tuple[Column, ...]
    n_features_in_: int
    feature_names_in_: np.ndarray

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        min_cluster_size: float | None = None,
        background: bool | float = False,
        discrete_features: DiscreteFeatures = "from_dtype",
        metric: str = "auto",
        geographic: Sequence[Hashable] | None = None,
        periodic: Mapping[Any, float] | None = None,
        interaction_order: int | str | None = "auto",
        solver: str = "ipf",
        bandwidth_scale: float | None = None,
        recipe: str = "adaptive",
        kernel: str = "gaussian",
        adaptivity: float = 0.0,
        graph: str = "auto",
        n_levels: int | str | None = "auto",
        n_stages: int = 5,
        standard_error: bool = True,
        core_bandwidth: bool = False,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_cluster_size = min_cluster_size
        self.background = background
        self.discrete_features = discrete_features
        self.metric = metric
        self.geographic = geographic
        self.periodic = periodic
        self.interaction_order = interaction_order
        self.solver = solver
        self.bandwidth_scale = bandwidth_scale
        self.recipe = recipe
        self.kernel = kernel
        self.adaptivity = adaptivity
        self.graph = graph
        self.n_levels = n_levels
        self.n_stages = n_stages
        self.standard_error = standard_error
        self.core_bandwidth = core_bandwidth
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def published(cls, interaction_order: int | None = None, **overrides: Any) -> Self:
        """The recipe of R's pdfCluster, which it matches in cores and labels.

        It has one normal-reference bandwidth, takes every mode as a cluster, and allocates in
        stages. As in R, the labels outside the cores depend on the columns' units.

        Parameters
        ----------
        interaction_order : int, optional
            2 adds Azzalini's log-linear cell weights.
        **overrides
            Any other setting of `PDFCluster`.

        Examples
        --------
        >>> from pdfclust.datasets import olive_oil_components
        >>> PDFCluster.published().fit(olive_oil_components()).n_clusters_
        3
        """
        return cls(**{"recipe": "published", "interaction_order": interaction_order, **overrides})

    @whole_fit
    def fit(self, X: TableLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_rows, n_columns)
            It may have missing values, unless it is sparse or the recipe is the published one.
        y : ignored
        sample_weight : array-like of shape (n_rows,), optional
            How many times each row counts.
        """
        self._check_settings()
        try:
            return self._fit_and_cut(X, sample_weight, self.bandwidth_scale)
        except TooFewModes:
            has_room = 2 * (self.n_clusters or 0) <= len(self._held)
            may_narrow = has_room and self.recipe != "published" and self.bandwidth_scale is None
            for scale in _NARROWER_SCALES if may_narrow else ():
                with suppress(TooFewModes):
                    return self._fit_and_cut(X, sample_weight, scale)
            raise

    def _fit_and_cut(
        self, X: TableLike, sample_weight: ArrayLike | None, scale: float | None
    ) -> Self:
        self._fit_tree(X, sample_weight, scale)  # its arrays are freed before the labels are made
        self._describe_tree()
        return self.cut(self.n_clusters, min_cluster_size=self.min_cluster_size)

    def _describe_tree(self) -> None:
        """Set the public attributes that no cut changes."""
        self.interaction_order_ = self._landscape.order or None
        self.mode_strengths_ = self._landscape.modes.strength
        self.weights_ = self._landscape.cell_weight[self._point]

    def _fit_tree(self, X: TableLike, sample_weight: ArrayLike | None, scale: float | None) -> None:
        values, weights = check_training_rows(self, X, self.discrete_features, sample_weight)
        angles = find_angles(self.geographic, self.periodic, self.columns_)
        metric = settle_metric(self.metric, values)
        self._geometry = fit_geometry(values, weights, self.columns_, metric, angles)
        lifted = self._geometry.lift(values, self.columns_)
        columns = self._geometry.lifted_columns(self.columns_, metric)

        if self.recipe == "published":
            landscape = fit_published(lifted, weights, columns, PublishedSettings.of(self))
            located = allocation.locate(landscape, lifted, self.n_jobs)
        else:
            settings = DefaultSettings.of(self, self._geometry, metric, scale)
            landscape, located = fit_default(lifted, weights, columns, settings)

        self._outliers, self.outlier_scores_ = fit_outliers(
            landscape, lifted, weights, columns, located, self.n_jobs
        )
        if located.has_gaps.any():
            landscape = landscape._replace(row=rows_at_home(landscape, located.home))
        self._landscape = landscape
        self._keep_places(located, weights)
        self.log_density_ = allocation.row_densities(
            landscape, lifted, weights, located, self.n_jobs
        )
        self._summits = self._find_summits(values[landscape.row])

    def _keep_places(self, located: allocation.Located, weights: Floats) -> None:
        """Keep what any cut needs to know of each training row."""
        landscape = self._landscape
        self._point = located.home
        self._sparseness_limit = np.inf
        if not isinstance(self.background, bool | np.bool_):
            self._sparseness_limit = find_limit(landscape, located, weights, self.background)
        self._is_remote = are_background(landscape, located, self._sparseness_limit)
        self._is_blank = located.is_blank
        self._held = plain(np.bincount(self._point, weights * ~self._is_blank, len(landscape.row)))

    def cut(self, n_clusters: int | None = None, *, min_cluster_size: float | None = None) -> Self:
        """Cut the fitted tree again, in place, without refitting.

        The arguments become the settings of the same names, and every label changes with them.

        Parameters
        ----------
        n_clusters : int, optional
            By default the data decide.
        min_cluster_size : float, optional
            By default the present setting stays; 0 lifts it.

        Returns
        -------
        PDFCluster
            This estimator.
        """
        check_is_fitted(self, "log_density_")
        min_cluster_size = self.min_cluster_size if min_cluster_size is None else min_cluster_size
        check_cut(n_clusters, min_cluster_size)
        seeds, label, core = self._choose_clusters(n_clusters, min_cluster_size)
        partition = allocation.number_clusters(
            self._landscape, self._row_heights(), seeds, label, core
        )
        self.n_clusters = n_clusters
        self.min_cluster_size = min_cluster_size
        self._set_partition(partition)
        return self

    def _reorder_clusters(self, order: Ints) -> None:
        """Give cluster `order[i]` the label i, until the next cut."""
        self._set_partition(self._partition.reordered(order))

    def _set_partition(self, partition: allocation.Partition) -> None:
        self._partition = partition
        self.n_clusters_ = len(partition.peak)
        self.strengths_ = partition.strength
        self.labels_ = self._labels(self._point, self._is_remote, self._is_blank)
        self.core_labels_ = partition.core_label[self._point]
        self.core_labels_[(self.labels_ < 0) | self._is_blank] = -1
        self.modes_ = self._summits.rows(partition.peak, self.n_features_in_)
        if any(column.levels is not None for column in self.columns_):
            self.modes_ = decode(self.modes_, self.columns_).to_numpy(dtype=object)
        for stale in ("tree_", "suggested_cuts_"):
            self.__dict__.pop(stale, None)

    @cached_property
    def suggested_cuts_(self) -> list[int]:
        """Up to three well-supported numbers of clusters, the automatic choice first."""
        check_is_fitted(self)
        automatic = len(self._choose_clusters(None, self.min_cluster_size)[0])
        return suggest_cuts(
            self._landscape, self._labelled(), automatic, self.min_cluster_size or 0
        )

    @cached_property
    def tree_(self) -> nx.DiGraph:
        """The cluster tree, built when first asked for."""
        check_is_fitted(self)
        found = self._landscape
        return as_graph(
            found.merges, found.modes, found.height, found.mass, found.row, self._partition.label
        )

    def predict(self, X: TableLike) -> Ints:
        """Label rows; on the training rows this is `labels_`.

        A row with missing values is judged by the others. A category that the training rows did
        not hold counts as no evidence for any cluster.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        lifted = self._lift(X)
        located = self._predictor().locate(lifted, self.n_jobs)
        is_remote = are_background(self._landscape, located, self._sparseness_limit)
        return self._labels(located.home, is_remote, located.is_blank)

    def predict_proba(self, X: TableLike) -> Floats:
        """The chance that each row belongs to each cluster.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows, n_clusters_)
            Rows sum to 1. The largest entry is the row's label or, for a background row, the
            cluster that it would have joined. A row with no values gets the clusters' shares.
        """
        lifted = self._lift(X)
        return self._predictor().probabilities(lifted, self._shares(), self.n_jobs)

    def outlier_score(self, X: TableLike) -> Floats:
        """The share of ordinary rows that are less unusual than each of these, from 0 to 1.

        On fresh rows like the training ones it is uniform, so about 1% score over 0.99. It counts
        rare and unseen levels, and the columns and directions that the clusters ignore.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            Taken as new rows. For the training rows, see `outlier_scores_`.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        lifted = self._lift(X)
        located = self._predictor().locate(lifted, self.n_jobs)
        return self._outliers.score(self._landscape, lifted, located, self.n_jobs)

    def score_samples(self, X: TableLike) -> Floats:
        """The log of the density whose modes are the clusters.

        It is per unit of the numeric columns that vary, and sums to 1 over the levels of the
        others. Beyond 40 columns it is the density of the leading 40 components. A missing number
        is taken at its likeliest.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        lifted = self._lift(X)
        return self._landscape.log_density(lifted, self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = self.recipe != "published"
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "labels_")

    def _html_repr(self) -> str:
        """What a notebook shows: scikit-learn's diagram, after the summary of any fit."""
        diagram = str(super()._html_repr())
        if not self.__sklearn_is_fitted__():
            return diagram
        figures = self.labels_, self._shares(), self.strengths_, self.modes_
        return summary_html(*figures, self.columns_, self.suggested_cuts_) + diagram

    def _lift(self, X: TableLike) -> Floats:
        values = check_query_rows(self, X)
        return self._geometry.lift(values, self.columns_)

    def _predictor(self) -> Predictor:
        kept = _PREDICTORS.get(self)
        if kept is None or kept.partition is not self._partition:
            kept = _PREDICTORS[self] = Predictor(self._landscape, self._partition)
        return kept

    def _isolation(self, X: TableLike) -> Floats:
        located = self._predictor().locate(self._lift(X), self.n_jobs)
        return self._landscape.surroundings.isolation(located.point, located.distance)

    def _choose_clusters(
        self, n_clusters: int | None, min_cluster_size: float | None
    ) -> tuple[Ints, Ints, Ints]:
        """Return the seeds of the clusters, and each point's cluster and core."""
        landscape = self._landscape
        held = self._labelled()

        @lru_cache(maxsize=1)  # the last seeds tried are usually the ones chosen
        def grow(*seeds: int) -> tuple[Ints, Ints]:
            label, core = grow_clusters(len(landscape.row), landscape.forest, np.array(seeds))
            if self.recipe == "published":
                label = allocate_in_stages(landscape, core, PublishedSettings.of(self))
            return label, core

        def large_enough(seeds: Ints) -> bool:
            smallest = np.bincount(grow(*seeds)[0], held).min()
            return bool(smallest > 0 and smallest >= (min_cluster_size or 0))

        seeds = choose_seeds(landscape.modes, n_clusters, large_enough)
        return seeds, *grow(*seeds)

    def _row_heights(self) -> Floats:
        return allocation.row_heights(self._landscape, self.log_density_, self._held)

    def _find_summits(self, point_values: Matrix) -> Summits:
        if self.recipe == "published":  # its allocation can part a basin
            return Summits.of_rows(np.arange(len(self._held)), point_values)
        return find_summits(self._landscape, self._row_heights(), point_values)

    def _shares(self) -> Floats:
        sizes = np.bincount(self._partition.label, self._labelled())
        return sizes / sizes.sum()

    def _labelled(self) -> Floats:
        """The weight of the rows at each point, with next to none for the background."""
        if not self.background:
            return self._held
        return self._held * np.where(self._landscape.is_diffuse, 1e-9, 1)

    def _labels(self, point: Ints, is_remote: Bools, is_blank: Bools) -> Ints:
        labels = self._partition.label[point]
        if self.background:
            labels[is_remote] = -1
            if self._sparseness_limit == np.inf:
                labels[self._partition.is_sparse[point]] = -1
        if is_blank.any():
            labels[is_blank] = self._shares().argmax()
        return labels

    def _check_settings(self) -> None:
        check_settings(self, PDFCluster())


# Kept beside the models, so that predicting changes no model, and a pickle holds no search.
_PREDICTORS: WeakKeyDictionary[PDFCluster, Predictor] = WeakKeyDictionary()
