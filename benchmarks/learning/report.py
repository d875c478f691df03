"""Tables, tests and the plot, from finished runs."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy import stats

from benchmarks.learning import metrics
from benchmarks.learning.runs import BUDGETS, PLAIN, Run

SIZES = (60, 150, 500, 2000, np.inf)
STYLES = {"deal": ("DEAL order", "#0072b2", "o-"), "random": ("Random order", "#d55e00", "s--")}

# Each view's runs, one a seed.
Views = dict[str, list[Run]]


def show(runs: Sequence[Run], plot: Path | None) -> None:
    deal, random = (_by_view(runs, PLAIN, order) for order in ("deal", "random"))
    if deal and random:
        _curves(deal, random)
        _savings(deal, random)
        _sizes_and_explanations([run for seeds in deal.values() for run in seeds])
        if plot:
            _plot({"deal": deal, "random": random}, plot)
    print("\ncondition, view: F2, recall, ok forwarded at 300 labels; AUC at 50 and 300")
    for run in runs:
        if run.condition != PLAIN:
            truth, last = np.array(run.defective), np.array(run.forwarded[-1])
            figures = (
                metrics.f2(truth, last),
                last[truth].mean(),
                last[~truth].mean(),
                run.auc[0],
                run.auc[-1],
            )
            print(f"{run.condition}, {run.view}:", *(f"{figure:.3f}" for figure in figures))


def _by_view(runs: Sequence[Run], condition: str, order: str) -> Views:
    chosen = [run for run in runs if (run.condition, run.order) == (condition, order)]
    return {
        view: [run for run in chosen if run.view == view] for view in sorted({run.view for run in chosen})
    }


def _f2(views: Views) -> NDArray[np.float64]:
    """(views, seeds, budgets)"""
    return np.array(
        [[metrics.f2(np.array(r.defective), np.array(r.forwarded)) for r in rs] for rs in views.values()]
    )


def _curves(deal: Views, random: Views) -> None:
    for name, views in (("DEAL", deal), ("random", random)):
        f2 = _f2(views)
        print(f"\n{name}, {f2.shape[1]} seeds. labels: {', '.join(views)}; mean, sd, 95% interval")
        for step, budget in enumerate(BUDGETS):
            low, high = metrics.f2_interval(
                [np.array(runs[0].defective) for runs in views.values()],
                [np.array([run.forwarded[step] for run in runs]) for runs in views.values()],
            )
            means = f2[:, :, step].mean(axis=0)
            figures = *f2[:, :, step].mean(axis=1), means.mean(), means.std(ddof=1), low, high
            print(f"{budget}:", *(f"{figure:.4f}" for figure in figures))


def labels_to_reach(curve: NDArray[np.float64], goal: float) -> float:
    """Where a curve over BUDGETS first reaches the goal, interpolated; infinite if it never does."""
    if curve.max() < goal:
        return np.inf
    step = int(np.argmax(curve >= goal))
    around = slice(max(step - 1, 0), step + 1)
    return float(np.interp(goal, curve[around], BUDGETS[around]))


def _savings(deal: Views, random: Views) -> None:
    ours, theirs = _f2(deal).mean(axis=1), _f2(random).mean(axis=1)
    needed = labels_to_reach(ours.mean(axis=0), theirs[:, -1].mean())
    print(
        f"\nDEAL reaches random order's last F2 at {needed:.0f} labels, {1 - needed / BUDGETS[-1]:.0%} fewer"
    )
    print("The paper's test, on the pairs of mean F2 in each round")
    rows = zip([*deal, "mean"], [*ours, ours.mean(axis=0)], [*theirs, theirs.mean(axis=0)], strict=True)
    for view, a, b in rows:
        normal = stats.shapiro(a - b).pvalue >= 0.05
        name, test = ("paired t", stats.ttest_rel) if normal else ("Wilcoxon", stats.wilcoxon)
        print(f"{view}: DEAL - random {np.mean(a - b):+.4f}, {name} p = {test(a, b).pvalue:.3f}")


def _sizes_and_explanations(runs: Sequence[Run]) -> None:
    defective = np.concatenate([run.defective for run in runs])
    size = np.concatenate([run.changed_pixels for run in runs])
    forwarded = np.concatenate([run.forwarded[-1] for run in runs])
    print(f"\nDEAL at {BUDGETS[-1]} labels\nrecall: {forwarded[defective].mean():.3f}")
    print(f"ok forwarded: {forwarded[~defective].mean():.3f}")
    for low, high in itertools.pairwise(SIZES):
        chosen = defective & (size >= low) & (size < high)
        share = chosen.sum() / defective.sum()
        print(f"recall, {low} to {high} pixels ({share:.0%} of faults): {forwarded[chosen].mean():.3f}")
    for name in runs[0].explanations:
        print(f"{name}: {np.mean([run.explanations[name] for run in runs]):.3f}")


def _plot(orders: dict[str, Views], path: Path) -> None:
    views = list(orders["deal"])
    figure = Figure(figsize=(3 * len(views), 3.2), layout="constrained")
    panels = figure.subplots(1, len(views), sharey=True, squeeze=False)[0]
    for order, runs in orders.items():
        label, colour, style = STYLES[order]
        for panel, view, f2 in zip(panels, views, _f2(runs), strict=True):
            mean, spread = f2.mean(axis=0), f2.std(axis=0, ddof=1)
            panel.plot(BUDGETS, mean, style, color=colour, label=label, markersize=4)
            panel.fill_between(BUDGETS, mean - spread, mean + spread, color=colour, alpha=0.15, linewidth=0)
            panel.set(title=view.replace("_", " "), xlabel="Labels", xticks=BUDGETS)
            panel.grid(alpha=0.3, visible=True)
    panels[0].set_ylabel("F2 on the test split (mean ± sd)")
    panels[0].legend(loc="lower right")
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
