"""The interface through which a hypothesis class answers for itself, and the table of classes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from ermsolve.basics.errors import InputError, RefutedClaim
from ermsolve.basics.exact import Floats, Signs
from ermsolve.basics.text import printable
from ermsolve.core.caps import Cap
from ermsolve.core.flags import CAPS, Flag
from ermsolve.core.hypothesis import Hypothesis
from ermsolve.core.loss import Loss, ZeroOne

if TYPE_CHECKING:
    from ermsolve.basics.atomic import FilePath
    from ermsolve.core.conflict import Conflict
    from ermsolve.core.problem import Problem
    from ermsolve.core.result import Result
    from ermsolve.runtime.run import Run

DEFAULT_CLASS = "halfspace"
MAX_LABELS = 50  # the searches' matrices grow with its square, and more seldom make a label column

# Marks a field that files and fingerprints omit at its default, so that stored ones still match.
OMIT_DEFAULT = {"omit_default": True}

_CLASSES: dict[str, type["HypothesisClass"]] = {}


def classes() -> Mapping[str, type["HypothesisClass"]]:
    """Every class that has been defined, by the name that `--class` and result files use."""
    import_module("ermsolve.classes")
    return _CLASSES


def stored_fields(value: Any) -> dict[str, Any]:
    """The fields of a dataclass, less those that are omitted at their default."""
    given = ((field, getattr(value, field.name)) for field in fields(value))
    return {f.name: v for f, v in given if f.metadata != OMIT_DEFAULT or v != f.default}


@dataclass(frozen=True, kw_only=True)
class HypothesisClass(ABC):
    """A set of hypotheses, as a small value whose fields are its parameters and restrictions.

    A subclass needs `name`, `member`, `fallbacks` and a solver named "auto". Code that is named
    as "module:attribute" is imported on first use.
    """

    name: ClassVar[str]  # for `--class` and in result files
    member: ClassVar[type[Hypothesis]]
    loss: ClassVar[Loss] = ZeroOne()
    most_labels: ClassVar[int] = 2  # with more, no label is the positive one
    takes_table: ClassVar[bool] = False  # as it is, with categories and missing values
    # Its own implementation of each solver. That of "auto" is its best exact method.
    solvers: ClassVar[Mapping[str, str]] = {}
    # Functions (problem, *, options) -> Formulation, which raise InputError for what they lack.
    formulations: ClassVar[Mapping[str, str]] = {}
    flags: ClassVar[Mapping[str, Flag]] = {}  # on the command line, by field
    instead: ClassVar[Mapping[str, str]] = {}  # what to use for another class's field
    sizes: ClassVar[tuple[str, ...]] = ()  # the fields that `evaluate` can choose
    size_words: ClassVar[tuple[str, str]] = "rule", "features"  # for the table of `each_size`
    kernels: ClassVar[tuple[str, ...]] = ()  # functions that each compile a search, slowest first
    # A function (numbered lines, Available) -> (member, name of the label column) or None.
    typed: ClassVar[str | None] = None
    no_ambiguity: ClassVar[str | None] = None  # why `ambiguity` refuses the class, if it does

    group_caps = cast(Sequence[Any], ())  # a field of the classes that take any

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            _CLASSES[cls.name] = cls

    # Its members

    def default_positive(self, labels: Sequence[Any], rows: Sequence[int]) -> Any:
        """Of one or two labels in order, each with its number of rows, the positive one."""
        return labels[-1]

    def validate(self, X: Floats, features: tuple[str, ...]) -> None:  # noqa: B027
        """Raise InputError if the class cannot be used on these columns."""

    @abstractmethod
    def fallbacks(self, problem: "Problem") -> list[Hypothesis]:
        """A few cheap hypotheses, for a solver that found none."""

    def violation(self, hypothesis: Hypothesis, X: Floats, y: Signs) -> str | None:
        """Say why a hypothesis, with its feature names, is not in the class."""
        return None if type(hypothesis) is self.member else f"it is no {self.member.name}"

    def for_repeated_rows(self, problem: "Problem") -> "HypothesisClass":
        """The class that the rows would have if each were repeated as often as it weighs."""
        return self

    def caps(self, y: Signs) -> list[Cap]:
        """What the class asks of a member's mistakes on rows with these labels."""
        return []

    def uncapped(self) -> Self:
        defaults: Any = {f.name: f.default for f in fields(self) if f.name in CAPS}
        return replace(self, **defaults) if defaults else self

    def for_baselines(self) -> "HypothesisClass":
        """The class of all linear rules for these labels, under the same caps."""
        if self.most_labels > 2:
            return class_for_many_labels()()
        caps = {own.name: getattr(self, own.name) for own in fields(self) if own.name in CAPS}
        return classes()[DEFAULT_CLASS](**caps)

    @property
    def penalty(self) -> tuple[Any, int]:
        """The loss that each item of a member adds, and the most items that it can have."""
        return 0, 0

    def complexity(self, hypothesis: Any, features: tuple[str, ...]) -> tuple[int, int]:
        """A member's number of items or features, and the sum of its points. Less breaks a tie."""
        return 0, 0

    def size(self, d: int) -> int | None:
        """An upper bound on the number of members with d features, if they are finitely many."""
        return None

    def vc_dimension(self, d: int) -> tuple[float, bool]:
        """An upper bound on the VC dimension with d features, and whether it is attained."""
        if size := self.size(d):
            return size.bit_length() - 1, False  # shattering k points takes 2**k members
        raise InputError(f"no VC dimension is known for the class {self.name}")

    # Its searches

    def exact_solver(self, problem: "Problem") -> str:
        """The name of what "auto" runs on this problem."""
        return self.solvers["auto"]

    def repaired(self, problem: "Problem", hypothesis: Any) -> tuple[Hypothesis, int]:
        """A search's candidate, after any cheap change that cannot raise its cost, and the cost."""
        return hypothesis, problem.cost(hypothesis)

    def tidied(self, problem: "Problem", hypothesis: Any, run: "Run") -> Hypothesis:
        """A member with no higher loss, and with numbers that are fit for use."""
        return hypothesis

    def rival_search(self, problem: "Problem") -> str | None:
        """The name of its own `RivalSearch`, if `ambiguity` is to run one on this problem."""
        return None

    # Its checks, which share no code with the searches

    def check_conflict(self, problem: "Problem", conflict: "Conflict") -> None:
        """Raise RefutedClaim unless every member is wrong on one of its rows."""
        raise RefutedClaim("a conflict applies to halfspaces only")

    def plain_bound(self, problem: "Problem", conflict: "Conflict | None") -> int:
        """A cost that contradictory rows, and a checked conflict, force on every member."""
        return 0

    def check_bound(self, problem: "Problem", target: int, proof: "FilePath | None") -> str | None:
        """Raise RefutedClaim if a member may cost less than `target`, or say why it cannot tell."""
        if proof is not None:
            raise RefutedClaim("a proof applies to halfspaces only")
        return "cannot be checked, as this class has no proofs" if target else None

    # Its description

    def noun(self) -> str:
        """One member in words, as in "no ... makes fewer"."""
        return self.name

    def tally(self, problem: "Problem", hypothesis: Any) -> Any:
        """What a result keeps of the rows, so that `describe` can do without them.

        It is a dataclass, and is loaded as the type that this method is annotated to return.
        """
        return None

    def scope(self, tally: Any) -> str | None:
        """A sentence on what a bound covers, if `noun` leaves some of that out."""
        return None

    def consistent(self, result: "Result") -> bool:
        """False if a result that was stored without a checksum shows signs of an edit."""
        return True

    def summary(self, problem: "Problem", hypothesis: Any) -> dict[str, Any]:
        """More keys for a member's entry in `details["sizes"]`."""
        return {}

    def describe(self, result: "Result") -> Iterator[str]:
        """The lines that show a result's hypothesis."""
        assert result.hypothesis
        first, *rest = map(printable, result.hypothesis.lines())
        yield from (f"Rule: {first}", *rest)

    # Its stored form

    def to_json(self) -> dict[str, Any]:
        return stored_fields(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "HypothesisClass":
        return cls(**data)

    def former(self) -> "HypothesisClass":
        """The class that these options meant in the files of earlier releases."""
        return self

    def exceeds_former(self, problem: "Problem") -> bool:
        """Whether it has more members on these rows, so that a bound for `former` is none here."""
        return False


def check_class(value: object) -> None:
    if not isinstance(value, HypothesisClass):
        raise InputError(f"hypotheses must be a value such as Halfspaces(), not {value!r}")


def class_or_default(value: HypothesisClass | None) -> HypothesisClass:
    check_class(kind := classes()[DEFAULT_CLASS]() if value is None else value)
    return kind


def class_for_many_labels() -> type[HypothesisClass]:
    return max(classes().values(), key=lambda kind: kind.most_labels)
