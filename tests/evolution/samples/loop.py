from fastci.evolution import NSGA2, Bits, Mixed, Real, Search, codes, minimize_many, problems, schemata


def samples():
    space = Mixed(Real(0, 1, 2), Bits(1))
    search = Search(space, NSGA2(4), n_objectives=2, target=[0, 0], seed=0)
    search.tell(problems.zdt1(search.ask()))
    return {
        "search for a front": search,
        "fronts": minimize_many(problems.zdt1, space, NSGA2(4), n_objectives=2, seeds=[1, 2], generations=2),
        "mixed space": space,
        "code": codes.BinaryCode([(0, 1), (2, 5)], [3, 4], gray=True),
        "schema": schemata.Schema("1*0"),
    }
