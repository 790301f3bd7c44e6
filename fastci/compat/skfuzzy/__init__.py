"""scikit-fuzzy 0.5's interface: `import fastci.compat.skfuzzy as fuzz`. It gives scikit-fuzzy's numbers."""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from fastci._core.lazy import lazy_exports as _lazy_exports

if _TYPE_CHECKING:
    from fastci.compat.skfuzzy.cluster import *  # noqa: F403
    from fastci.compat.skfuzzy.defuzzify import *  # noqa: F403
    from fastci.compat.skfuzzy.filters import *  # noqa: F403
    from fastci.compat.skfuzzy.fuzzymath import *  # noqa: F403
    from fastci.compat.skfuzzy.image import *  # noqa: F403
    from fastci.compat.skfuzzy.intervals import *  # noqa: F403
    from fastci.compat.skfuzzy.membership import *  # noqa: F403

__version__ = "0.5.0"  # Of the interface.

_MODULES = {
    "cluster": "cmeans cmeans_predict",
    "defuzzify": """
        DefuzzifyError EmptyMembershipError InconsistentMFDataError arglcut centroid dcentroid defuzz
        lambda_cut lambda_cut_boundaries lambda_cut_series
    """,
    "filters": "fire1d fire2d",
    "fuzzymath": """
        cartadd cartprod classic_relation continuous_to_discrete contrast fuzzy_add fuzzy_and
        fuzzy_compare fuzzy_div fuzzy_min fuzzy_mult fuzzy_not fuzzy_or fuzzy_similarity fuzzy_sub
        inner_product interp10 interp_membership interp_universe maxmin_composition maxprod_composition
        modus_ponens outer_product partial_dmf relation_min relation_product sigmoid
    """,
    "image": "defocus_local_means nmse pad view_as_blocks view_as_windows",
    "intervals": "addval divval dsw_add dsw_div dsw_mult dsw_sub multval scaleval subval",
    "membership": """
        dsigmf gauss2mf gaussmf gbellmf gpiecemf ipiecemf piecemf pimf psigmf sigmf smf trapmf trimf zmf
    """,
    "control": "",
}
_HOMES = {name: f"{__name__}.{home}" for home, names in _MODULES.items() for name in (home, *names.split())}

__all__ = sorted(_HOMES.keys() - _MODULES.keys())

__getattr__, __dir__ = _lazy_exports(globals(), _HOMES)
