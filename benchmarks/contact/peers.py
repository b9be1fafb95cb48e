"""The methods that ours is scored beside. Each is told the true number of contact states.

All see the same cleaned pairs as ours, standardised, and label causally. The unsupervised ones
keep the likeliest of several starts. Each `fit` returns a function from test pairs to labels.
"""

import time

import numpy as np
from scipy.special import softmax

STARTS = 5
EM_ITERATIONS = 50


def k_linreg(x, y, modes, seed):
    """Lauer's alternation of nearest-model assignment and least squares (our implementation)."""

    def errors(x, y, weights):
        return ((y[:, None] - np.einsum("mdp,np->nmd", weights, x)) ** 2).sum(axis=2)

    random, best = np.random.default_rng(seed), (np.inf, None)
    for _ in range(4 * STARTS):
        labels = random.integers(modes, size=len(x))
        for _ in range(EM_ITERATIONS):
            weights = np.array(
                [
                    np.linalg.lstsq(x[labels == m], y[labels == m], rcond=None)[0].T
                    for m in range(modes)
                ]
            )
            table, before = errors(x, y, weights), labels
            if np.array_equal(labels := table.argmin(axis=1), before):
                break
        best = min(best, (table.min(axis=1).sum(), weights), key=lambda fit: fit[0])
    return lambda x, y: errors(x, y, best[1]).argmin(axis=1)


def plain_hmm(x, y, modes, seed):
    """hmmlearn's Gaussian HMM on the state and input."""
    from hmmlearn.hmm import GaussianHMM

    points = x[:, :-1]
    fits = [
        GaussianHMM(modes, "diag", n_iter=EM_ITERATIONS, random_state=seed + start).fit(points)
        for start in range(STARTS)
    ]
    model = max(fits, key=lambda fit: fit.monitor_.history[-1])

    def label(x, y):
        belief, labels = np.full(modes, 1 / modes), []
        for evidence in model._compute_log_likelihood(x[:, :-1]):
            belief = softmax(np.log(belief @ model.transmat_ + 1e-300) + evidence)
            labels.append(belief.argmax())
        return np.array(labels)

    return label


class Dynamax:
    """dynamax's `LinearRegressionHMM` from the state and input to the change.

    `seconds` is the median CPU time of one start's compiled 50 iterations, dynamax's default.
    """

    def __call__(self, x, y, modes, seed):
        import jax
        from dynamax.hidden_markov_model import LinearRegressionHMM

        jax.config.update("jax_enable_x64", True)
        # A derived rate makes two changes exactly dependent, which breaks a full covariance.
        random = np.random.default_rng(seed)
        jitter = 1e-3 * random.standard_normal(y.shape)
        inputs, emissions = jax.numpy.asarray(x[:, :-1]), jax.numpy.asarray(y + jitter)
        model = LinearRegressionHMM(
            modes, inputs.shape[1], emissions.shape[1], transition_matrix_stickiness=10.0
        )
        methods = ["kmeans", "prior"] * STARTS
        starts = [
            model.initialize(jax.random.PRNGKey(seed + start), method, emissions=emissions)
            for start, method in enumerate(methods[:STARTS])
        ]
        properties = starts[0][1]

        def iterate(carry, _):
            statistics, likelihood = model.e_step(carry[0], emissions, inputs)
            batch = jax.tree.map(lambda leaf: leaf[None], statistics)
            return model.m_step(carry[0], properties, batch, carry[1]), likelihood

        @jax.jit
        def fit(parameters):
            state = model.initialize_m_step_state(parameters, properties)
            (parameters, _), likelihoods = jax.lax.scan(
                iterate, (parameters, state), length=EM_ITERATIONS
            )
            return parameters, likelihoods[-1]

        fits, times = [], []
        for parameters, _ in starts:
            started = time.process_time()
            fits.append(jax.block_until_ready(fit(parameters)))
            times.append(time.process_time() - started)
        self.seconds = float(np.median(times[1:]))
        best = max(fits, key=lambda found: np.nan_to_num(float(found[1]), nan=-np.inf))[0]
        return lambda x, y: np.asarray(model.filter(best, y, x[:, :-1]).filtered_probs).argmax(
            axis=1
        )


def supervised_threshold(x, y, truth):
    """The single feature and the cuts that best give the labels, which it is shown."""

    def features(x, y):
        plain = np.hstack([x[:, :-1], y])
        return np.hstack([plain, np.abs(plain - centre)])

    centre = np.median(np.hstack([x[:, :-1], y]), axis=0)
    known, classes = truth >= 0, truth.max() + 1
    weights = np.eye(classes)[truth[known]] / np.maximum(np.bincount(truth[known]), 1)
    best = (0.0,)
    for index, values in enumerate(features(x, y)[known].T):
        edges = np.quantile(values, np.linspace(0, 1, 201))
        below = np.array([weights[values <= edge].sum(axis=0) for edge in edges])
        low, high = np.triu_indices(len(edges), 1) if classes > 2 else [np.arange(len(edges))] * 2
        parts = np.stack([below[low], below[high] - below[low], 1 - below[high]], axis=1)
        pick = parts.max(axis=2).sum(axis=1).argmax()
        found = (
            parts[pick].max(axis=1).sum(),
            index,
            edges[[low[pick], high[pick]]],
            parts[pick].argmax(axis=1),
        )
        best = max(best, found, key=lambda fit: fit[0])
    return lambda x, y: best[3][np.searchsorted(best[2], features(x, y)[:, best[1]])]
