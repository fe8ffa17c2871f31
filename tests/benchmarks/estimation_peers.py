"""A script for the peers' interpreter. It prints, as JSON, each peer's back-door estimate of X on Y and its seconds."""

import importlib.util
import json
import sys
import time

import networkx as nx
import numpy as np
import pandas as pd


def with_pgmpy(table, edges):
    from pgmpy.inference import CausalInference
    from pgmpy.models import DiscreteBayesianNetwork

    network = DiscreteBayesianNetwork(edges)
    network.fit(table)
    inference = CausalInference(network)
    untreated, treated = (inference.query(["Y"], do={"X": x}, show_progress=False).values[1] for x in (0, 1))
    return treated - untreated


def with_dowhy(table, edges):
    from dowhy import CausalModel

    model = CausalModel(table, "X", "Y", graph=nx.DiGraph(edges))
    return model.estimate_effect(model.identify_effect(), method_name="backdoor.linear_regression").value


def timed(estimator, table, edges, draws):
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        value = estimator(table, edges)
        seconds.append(time.perf_counter() - start)
    start = time.perf_counter()
    for seed in range(draws):
        estimator(table.sample(frac=1, replace=True, random_state=seed, ignore_index=True), edges)
    return {"estimate": float(value), "point": min(seconds), "draw": (time.perf_counter() - start) / draws}


def with_double_ml(path):
    """The estimate, and the CPU seconds for it and its interval. The trees are small, as the tables mostly are."""
    from doubleml import DoubleMLData, DoubleMLIRM
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    table, small = pd.DataFrame(dict(np.load(path))), {"max_iter": 50, "max_depth": 3}
    start = time.process_time()
    learners = HistGradientBoostingRegressor(**small), HistGradientBoostingClassifier(**small)
    model = DoubleMLIRM(DoubleMLData(table, "Y", "X"), *learners).fit()
    model.confint()
    return float(model.coef[0]), time.process_time() - start


if __name__ == "__main__" and sys.argv[1] == "DoubleML":
    paths = sys.argv[2:] if importlib.util.find_spec("doubleml") else []
    if len(paths) > 1:  # as on our side, a series of tables starts with a run that is not timed
        with_double_ml(paths[0])
    print(json.dumps(list(map(with_double_ml, paths))))
elif __name__ == "__main__":
    path, draws, *names = sys.argv[1:]
    table = pd.read_csv(path)
    edges = [("X", "Y"), *((name, child) for name in table.columns.difference(["X", "Y"]) for child in "XY")]
    peers = {"pgmpy": with_pgmpy, "DoWhy": with_dowhy}
    present = [name for name in names if importlib.util.find_spec(name.lower())]
    print(json.dumps({name: timed(peers[name], table, edges, int(draws)) for name in present}))
