"""What tests of independence give."""

from fastci.bayes import causal, independence, structure


def samples():
    dag = {"a": [], "b": ["a"], "c": [], "d": ["b", "c"], "e": ["d"]}
    return {
        "skeleton": structure.skeleton(dag),
        "pattern": structure.cpdag(dag),
        "causal graph": causal.inductive_causation(dag),
        "significance": independence.g2_test({"a": [0, 0, 1], "b": [0, 1, 1]}, "a", "b"),
    }
