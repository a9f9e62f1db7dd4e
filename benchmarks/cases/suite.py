"""The everyday suite: fits that people really make, in two halves that share no table's rows.

The code was tuned on ``TUNED``. Run ``HELD_OUT`` only to report. It is not wholly unseen: its
slowest rows (colleges, cars, wages, deliveries, hotels and grants) have been profiled.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .tables import categories, definitions, half_images, pixels, table, toy
from .workloads import Workload, of_top, summed


def _rows(*rows: tuple[str, Callable[[], Any], str, Any]) -> dict[str, Workload]:
    def workload(title: str, load: Callable[[], Any], kind: str, alpha: Any) -> Workload:
        return Workload(title, lambda size: load(), kind, 0.8, alpha)

    return {row[0]: workload(*row) for row in rows}


def logged(load: Callable[..., Any], *arguments: Any) -> Any:
    X, y = load(*arguments)
    return X, np.log(y)


T, S = partial(partial, table), np.s_
C, W, P = (partial(partial, each) for each in (categories, definitions, pixels))
AMES = "modeldata/ames", "Sale_Price"
CARAVAN, CELLS = ("ISLR/Caravan", "Purchase"), ("modeldata/cells", "class")
BOSTON, DIAMONDS = ("MASS/Boston", "medv"), ("ggplot2/diamonds", "price")
TISSUE = "dslabs/tissue_gene_expression", "y"
RATINGS = "lme4/InstEval", "y", "s d studage lectage service dept"

TUNED = _rows(
    ("Boston, ridge", T(*BOSTON), "ridge", None),
    ("Boston, lasso", T(*BOSTON, "frame"), "lasso", 0.05),
    ("diabetes, least squares", partial(toy, "diabetes", False), "ridge", 0.0),
    ("Hitters, elastic net", T("ISLR/Hitters", "Salary"), "elastic_net", 1.0),
    ("diamonds, least squares", T(*DIAMONDS, "raw frame"), "ridge", 0.0),
    ("diamonds, lasso", T(*DIAMONDS), "lasso", of_top(1e-3)),
    ("Ames, ridge", partial(logged, table, *AMES, "frame"), "ridge", summed(10)),
    ("Ames, least squares", partial(logged, table, *AMES), "ridge", 0.0),
    ("Ames, lasso", partial(logged, table, *AMES), "lasso", of_top(1e-2)),
    ("Ames, weak lasso", partial(logged, table, *AMES), "lasso", of_top(1e-3)),
    ("meat spectra, lasso", T("modeldata/meats", "fat", "scaled", "water protein"), "lasso", 0.03),
    ("NCI60, lasso", T("ISLR/NCI60", "data.1", "scaled", "labs"), "lasso", of_top(1e-2)),
    ("NCI60, ridge", T("ISLR/NCI60", "data.1", "scaled", "labs"), "ridge", summed(100)),
    ("half images, ridge", partial(half_images, S[:3000]), "ridge", None),
    ("lecture ratings, ridge", C(*RATINGS), "ridge", summed(10)),
    ("lecture ratings, least squares", C(*RATINGS, 3), "ridge", 0.0),
    ("lecture ratings, lasso", C(*RATINGS), "lasso", of_top(1e-2)),
    ("hashed verbs, ridge", W("verb", S[::40], "hashed"), "ridge", None),
    ("iris, softmax", partial(toy, "iris", False), "logistic", None),
    ("digits, softmax", partial(toy, "digits"), "logistic", None),
    ("credit, logistic", T("modeldata/credit_data", "Status", "raw frame"), "logistic", None),
    ("attrition, logistic", T("modeldata/attrition", "Attrition"), "logistic", None),
    ("Caravan, logistic", T(*CARAVAN), "logistic", None),
    ("Caravan, L1 logistic", T(*CARAVAN, "frame"), "l1_logistic", summed(10)),
    ("cells, L1 logistic", T(*CELLS, "scaled", "case"), "l1_logistic", None),
    ("cells, strong L2", T(*CELLS, "scaled", "case"), "logistic", summed(100)),
    ("fertility, logistic", T("AER/Fertility", "morekids", "frame"), "logistic", None),
    ("computing jobs, softmax", T("modeldata/hpc_data", "class"), "logistic", None),
    ("tissues, softmax", T(*TISSUE), "logistic", None),
    ("tissues, L1 softmax", T(*TISSUE), "l1_logistic", None),
    ("speech, logistic", T("modeldata/pd_speech", "class"), "logistic", None),
    ("shirts and coats, logistic", P(S[:20000], (4, 6), np.float32), "logistic", summed(10)),
    ("embedded nouns, softmax", W("noun", S[0::10], "embedded"), "logistic", None),
    ("noun n-grams, logistic", W("noun", S[0::4], "n-grams", 6), "logistic", None),
    ("noun counts, L1 logistic", W("noun", S[0::4], "counts", 18), "l1_logistic", None),
    ("verb tf-idf, softmax", W("verb", S[0::2], "tf-idf"), "logistic", summed(0.1)),
    ("verb counts, L1 softmax", W("verb", S[0::4], "counts"), "l1_logistic", summed(2)),
)

FLIGHTS = "nycflights13/flights", "arr_delay", "carrier origin dest month hour tailnum"
FILMS = "dslabs/movielens", "rating", "userId movieId"
CHICAGO = "modeldata/Chicago", "ridership"
HOTELS = "modeldata/hotel_rates", "avg_price_per_room"
MOLECULES = "modeldata/permeability_qsar", "permeability"
LOANS, CHURN = ("modeldata/lending_club", "Class"), ("modeldata/mlc_churn", "churn")
LIVER = "modeldata/hepatic_injury_qsar", "class"

HELD_OUT = _rows(
    ("concrete, ridge", T("modeldata/concrete", "compressive_strength", "frame"), "ridge", None),
    ("colleges, lasso", T("ISLR/College", "Apps"), "lasso", of_top(1e-2)),
    ("cars, least squares", T("ISLR/Auto", "mpg", "raw"), "ridge", 0.0),
    ("yield, elastic net", T("modeldata/chem_proc_yield", "yield"), "elastic_net", 0.05),
    ("wages, least squares", T("AER/CPSSW8", "earnings", "raw frame"), "ridge", 0.0),
    ("deliveries, lasso", T("modeldata/deliveries", "time_to_delivery"), "lasso", of_top(1e-3)),
    ("hotels, ridge", T(*HOTELS, "frame"), "ridge", summed(10)),
    ("hotels, least squares", T(*HOTELS), "ridge", 0.0),
    ("hotels, lasso", T(*HOTELS), "lasso", of_top(1e-2)),
    ("baseball, weak lasso", T("openintro/mlb_teams", "wins"), "lasso", of_top(1e-3)),
    ("Chicago trains, lasso", T(*CHICAGO), "lasso", of_top(2e-3)),
    ("molecules, lasso", T(*MOLECULES), "lasso", of_top(1e-2)),
    ("molecules, ridge", T(*MOLECULES), "ridge", summed(100)),
    ("more half images, ridge", partial(half_images, S[50000:]), "ridge", summed(10)),
    ("film ratings, ridge", C(*FILMS), "ridge", summed(5)),
    ("flights, least squares", C(*FLIGHTS, 8), "ridge", 0.0),
    ("flights, elastic net", C(*FLIGHTS, 3), "elastic_net", of_top(1e-2)),
    ("hashed nouns, ridge", W("noun", S[1::100], "hashed"), "ridge", None),
    ("wine, softmax", partial(toy, "wine"), "logistic", None),
    ("leaves, softmax", T("modeldata/leaf_id_flavia", "species"), "logistic", None),
    ("defaults, logistic", T("ISLR/Default", "default", "raw frame"), "logistic", None),
    ("Alzheimer's, logistic", T("modeldata/ad_data", "Class"), "logistic", None),
    ("loans, logistic", T(*LOANS), "logistic", None),
    ("loans, L1 logistic", T(*LOANS, "frame"), "l1_logistic", summed(10)),
    ("churn, L1 logistic", T(*CHURN), "l1_logistic", None),
    ("remote work, strong L2", T("modeldata/stackoverflow", "Remote"), "logistic", summed(100)),
    ("mortgages, logistic", T("causaldata/mortgages", "home_ownership", "frame"), "logistic", None),
    ("Chile's vote, softmax", T("carData/Chile", "vote"), "logistic", None),
    ("liver injury, softmax", T(*LIVER), "logistic", None),
    ("liver injury, L1 softmax", T(*LIVER), "l1_logistic", summed(2)),
    ("grants, logistic", T("modeldata/grants_test", "class"), "logistic", None),
    ("shoes, softmax", P(S[30000:42000], (5, 7, 9), np.float32), "logistic", summed(10)),
    ("embedded verbs, softmax", W("verb", S[1::2], "embedded"), "logistic", summed(0.2)),
    ("verb n-grams, logistic", W("verb", S[1::2], "n-grams", 35), "logistic", None),
    ("noun tf-idf, L1 logistic", W("noun", S[1::2], "tf-idf", 20), "l1_logistic", summed(0.3)),
    ("noun counts, softmax", W("noun", S[1::10], "counts"), "logistic", None),
    ("verb tf-idf, L1 softmax", W("verb", S[1::4], "tf-idf"), "l1_logistic", summed(0.5)),
)
