"""The names that users type for schemes and quantities, and what each quantity means."""

from collections.abc import Callable
from dataclasses import dataclass

from symboot.problem import atoms, schemes
from symboot.problem.atoms import Atom
from symboot.problem.problem import Problem
from symboot.problem.schemes import Scheme, pair_of
from symboot.problem.weights import Discrete, Moments

SCHEMES: dict[str, Scheme] = {
    "true": schemes.FreshData(),
    "fr": schemes.FreshData(),
    "cond": schemes.FreshLabels(),
    "rr": schemes.FreshLabels(),
    "ss": schemes.Subsampling(),
    "jk": schemes.Jackknife(),
    "pb": schemes.PairBootstrap(),
    "rb": schemes.ResidualBootstrap(),
    "rb_paper": schemes.ResidualBootstrap(paper=True),
    "bayesian": schemes.BayesianBootstrap(),
}

FAMILIES: dict[str, tuple[Callable[..., Scheme], str]] = {
    "ss": (schemes.Subsampling, "ss(1/2)"),
    "m_of_n": (schemes.MOutOfN, "m_of_n(1/2)"),
    "poisson_mix": (schemes.PoissonMix, "poisson_mix(t)"),
    "weights": (lambda *entries: schemes.Reweighting(Discrete(*entries)), "weights(0: 1/2, 2: 1/2)"),
    "moments": (lambda *moments: schemes.Reweighting(Moments(*moments)), "moments(1, 2, m3)"),
}
"""Schemes that take arguments, each with an example."""

HEADS: dict[str, Callable[..., Atom]] = {
    "var": atoms.Variance,
    "bias2": atoms.Bias2,
    "v": lambda scheme: atoms.V(scheme.fit),
    "m": lambda scheme: atoms.M(scheme.fit),
    "b": lambda scheme: atoms.Intercept(scheme.fit),
    "q": lambda scheme: atoms.Q(scheme.fit),
    "q12": lambda first, second=None: atoms.Q12(pair_of(first, second or first)),
    "test_error": atoms.BaggedError,
}


@dataclass(frozen=True)
class Entry:
    atom: Atom
    meaning: str
    formula: str
    equations: str

    def __str__(self) -> str:
        return f"{self.meaning}: {self.formula} ({self.equations})"


def _catalogue() -> dict[str, Entry]:
    entries: dict[str, Entry] = {}

    def add(head: str, tags: str, *description: str) -> None:
        atom = HEADS[head](*(SCHEMES[tag] for tag in tags.split()))
        entries["_".join((head, *tags.split()))] = Entry(atom, *description)

    add("var", "true", "Variance over fresh data sets", "q_fr - q12_fr", "Eq. 21")
    add("bias2", "true", "Squared bias over fresh data sets", "rho - 2*m_fr + q12_fr", "Eq. 23")
    add("var", "cond", "Variance over fresh labels, X fixed", "q_rr - q12_rr", "Eq. 29")
    add("bias2", "cond", "Squared bias over fresh labels, X fixed", "rho - 2*m_rr + q12_rr", "Eq. 31")
    add("var", "ss", "Subsampling variance", "(q_ss - q12_ss)/(1 - r)", "Eq. 160")
    add("bias2", "ss", "Subsampling squared bias", "(q_fr + q12_ss - 2*q12_fr_ss)/(1 - r)^2", "Eq. 161")
    add("var", "jk", "Jackknife variance", "var_ss as r -> 1", "Eq. 162")
    add("bias2", "jk", "Jackknife squared bias", "bias2_ss as r -> 1", "Eq. 163")
    add("var", "pb", "Pair-bootstrap variance", "q_pb - q12_pb", "Eq. 20")
    add("bias2", "pb", "Pair-bootstrap squared bias", "q_fr + q12_pb - 2*q12_fr_pb", "Eq. 22")
    for tag, how in (("rb", "as it is really run"), ("rb_paper", "by the paper's Eq. 141")):
        add("var", tag, f"Residual-bootstrap variance, {how}", f"q_{tag} - q12_{tag}", "Eq. 28")
        add(
            "bias2", tag, f"Residual-bootstrap squared bias, {how}", f"q_fr + q12_{tag} - 2*m_{tag}", "Eq. 30"
        )
    error = "mean squared error, or for labels +-1 the misclassification rate"
    entries["var_bayes"] = Entry(
        atoms.BayesVariance(), "Bayes-optimal posterior variance", "rho - q_bo", "Eq. 182"
    )
    entries["test_error"] = Entry(atoms.TestError(), "Error on a new sample", error, "Eq. 181")
    entries["train_error"] = Entry(atoms.TrainError(), "Error on the training samples", error, "Eq. 32")
    least = "the alpha below which no single fit exists at lam = 0"
    entries["alpha_min"] = Entry(atoms.LeastAlpha(), "Existence threshold", least, "Gordon")

    fits = {
        "fr": ("fresh data", "Eq. 132"),
        "rr": ("fresh labels", "Eq. 133"),
        "ss": ("a subsample", "Eq. 134"),
        "pb": ("a pair-bootstrap resample", "Eq. 135"),
        "rb": ("residual-bootstrap labels", "Eq. 25"),
        "rb_paper": ("the paper's residual-bootstrap labels", "Eq. 141"),
    }
    for tag, (data, equation) in fits.items():
        teacher = "the full fit" if tag.startswith("rb") else "the teacher"
        add("v", tag, f"Susceptibility of a fit on {data}", "tr(Hessian^-1)/d", equation)
        add("m", tag, f"Overlap of {teacher} with a fit on {data}", "their dot product over d", equation)
        add("q", tag, f"Squared norm of a fit on {data}", "|theta|^2/d", equation)
        add("b", tag, f"Intercept of a fit on {data}", "0 unless the model fits one", "E g = 0")
        add("q12", tag, f"Overlap of two fits, each on {data}", "theta_1.theta_2/d", equation)
    for tag, equation in (("ss", "Eq. 144"), ("pb", "Eq. 143")):
        meaning = f"Overlap of the full fit with a fit on {fits[tag][0]}"
        add("q12", f"fr {tag}", meaning, "theta_1.theta_2/d", equation)
    return entries


QUANTITIES = _catalogue()


def named_atoms(problem: Problem) -> dict[str, Atom]:
    """The quantities that have a name in expressions about `problem`."""
    if problem.second is not None:
        return {name: atoms.OfTwoStages(name) for name in problem.second.results}
    return {name: entry.atom for name, entry in QUANTITIES.items()}
