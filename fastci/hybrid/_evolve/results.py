"""What `evolve_system` and `evolve_network` return."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from fastci._core.stored import storable
from fastci.evolution._result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Evolved(Result):
    """A result with the model that its `x` stands for, which is built when it is first asked for."""

    _build: Callable[[], Any] = field(repr=False)
    _model_name: ClassVar[str]

    @property
    def _model(self) -> Any:
        if "_built" not in vars(self):
            vars(self)["_built"] = self._build()
        return vars(self)["_built"]

    def _stored(self) -> dict[str, Any]:
        plain = {each.name: getattr(self, each.name) for each in dataclasses.fields(Result)}
        return plain | {self._model_name: self._model}

    @classmethod
    def _restored(cls, **fields: Any) -> Self:
        model = fields.pop(cls._model_name)
        return cls(**fields, _build=lambda: model)

    def __reduce__(self) -> Any:
        return _rebuilt, (type(self), self._stored())


def _rebuilt(kind: type[Evolved], fields: dict[str, Any]) -> Evolved:
    return kind._restored(**fields)


@storable("hybrid.EvolvedSystem")
class EvolvedSystem(Evolved):
    """What `evolve_system` returns: an `evolution.Result`, whose `x` is the genes, with a `system`."""

    _model_name = "system"

    @property
    def system(self) -> Any:
        """The `fuzzy.System` that `x` stands for; with a trade-off, a tuple with one for each row of `x`."""
        return self._model


@storable("hybrid.EvolvedNetwork")
class EvolvedNetwork(Evolved):
    """What `evolve_network` returns: an `evolution.Result`, whose `x` is the genes, with a `network`."""

    _model_name = "network"

    @property
    def network(self) -> Any:
        """The fitted estimator whose weights are `x`."""
        return self._model
