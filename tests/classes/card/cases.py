from functools import partial

from tests.classes.textbook.cases import sample
from tests.classes.textbook.enumeration import least_loss
from tests.contract import Case

CASES = [Case("card", partial(sample, "card"), least_loss, exact=("auto", "cards"))]
