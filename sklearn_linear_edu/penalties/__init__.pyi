from .base import Penalty as Penalty
from .group_lasso import GroupLasso as GroupLasso
from .l1 import L1 as L1
