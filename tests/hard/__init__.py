"""Hard use: every public call, with each argument, attribute and saved field spoiled in turn.

A module in `uses` has `USES`, a list of small valid uses, and `MODULES`, the public modules all of whose
functions, classes and methods those reach. Files that share a module each list their part of it, as
"module:Name,Name". A use runs nothing until it is tried:

    MAP = use(SOM, (2, 3), n_epochs=1, random_state=0).fit(X)       # A call, and methods of what it gave.
    USES = [
        MAP.predict(X).u_matrix().partial_fit(X),
        use(minimize, problems.sphere, use(Real, -1, 1, 3), use(GA, 6), generations=2, seed=0),  # They nest.
        use(JunctionTree, NET).query({"a": "yes"}).then().to_frame(),   # `then` goes on with the last result.
        use(Triangle, 0, 1, 2)(X),
        use(read, made(write_a_file), dialect=fixed(None)),         # Made for each trial; never spoiled.
        use(divide, A, B).allowing(nan=True),                       # See `chains.Leave`.
    ]

Defaults are spoiled too, but give an optional array or callable a value: None says nothing of its kind.
Attributes and saved files are damaged after the first `fit` or `learn`, or else after the first call, and the
later steps meet the damage. Each trial runs in an empty folder, on a machine that seems to have 256 MB.

A trial must give an answer or a clear error: a `ValueError` or `TypeError` that names the argument, or that
fastci or scikit-learn raises on purpose. `verdicts` has the other rules.

    python -m tests.hard MODULE [--all] [-k TEXT]

tries a seeded few of the spoilers, as the tests do, or with `--all` each of them, and values from Hypothesis.
It goes on after a crash, and lists each kind of fault once. With `NUMBA_BOUNDSCHECK=1` a read past an array
is an `IndexError`, and so a fault.
"""

from tests.hard.chains import fixed, made, use

__all__ = ["fixed", "made", "use"]
