"""The order of imports, the public names, and what starting up costs."""

import ast
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import sklearn_linear_edu
from sklearn_linear_edu import losses, penalties
from sklearn_linear_edu.estimators.loss_names import LOSSES
from sklearn_linear_edu.model_selection import machinery

ROOT = Path(sklearn_linear_edu.__file__).parent
ORDER = ["_typing", "_arguments", "_tables", "exceptions", "kernels", "linalg", "data"]
ORDER += ["losses", "penalties", "objective", "optimizers", "outliers", "training", "estimators"]
ORDER += ["basis", "metrics", "analysis", "model_selection", "inference", "plotting"]
ORDER += ["exercises", "export"]
PUBLIC = {"exceptions", "losses", "penalties", "optimizers", *ORDER[ORDER.index("basis") :]}


def imports():
    """(the layer of a file, the absolute name of something that it imports)"""
    for path in ROOT.rglob("*.py"):
        parts = path.relative_to(ROOT.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((parts[1], alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = [*parts[: -node.level or 0], *filter(None, [node.module])]
                yield from ((parts[1], ".".join([*base, alias.name])) for alias in node.names)


def test_imports_point_one_way():
    own = {(layer, name.split(".")[1]) for layer, name in imports() if name.startswith(ROOT.name)}
    assert ("estimators", "training") in own
    assert not [(a, b) for a, b in own if a != "__init__" and ORDER.index(b) > ORDER.index(a)]


def questions(source):
    """The lines that test which loss or penalty an object is: by its class, or by its name."""
    classes = {*losses.__all__, *penalties.__all__, "ElasticNet", "Tied"} - {"Loss", "Penalty"}
    for node in ast.walk(ast.parse(source)):
        by_class = isinstance(node, ast.Call) and ast.unparse(node.func).startswith("is")
        if by_class or isinstance(node, ast.Compare | ast.MatchValue | ast.MatchClass):
            words = {getattr(n, "id", getattr(n, "attr", None)) for n in ast.walk(node)}
            texts = {n.value for n in ast.walk(node) if isinstance(n, ast.Constant)}
            by_type = words & {"type", "__class__", "name"} and words & {"loss", "penalty"}
            if words & classes or texts & LOSSES.keys() or by_type:
                yield node.lineno


@pytest.mark.parametrize(
    "question",
    [
        "isinstance(J.loss, losses.Squared)",
        "issubclass(cls, GroupLasso | L1)",
        "type(J.loss) is known",
        "J.loss.name != wanted",
        "kind in ('logistic', 'softmax')",
    ],
)
def test_such_a_question_would_be_seen(question):
    assert list(questions(question)) == [1]


def test_no_other_code_asks_which_loss_or_penalty_it_has():
    others = [p for p in ROOT.rglob("*.py") if p.parent.name not in ("losses", "penalties")]
    assert [(path.name, line) for path in others for line in questions(path.read_text())] == []


def syntax_trees():
    """The syntax tree of each file, by its path within the package."""
    return {p.relative_to(ROOT).as_posix(): ast.parse(p.read_text()) for p in ROOT.rglob("*.py")}


def produces(node, text):
    """Whether the code has this string anywhere but in a comparison or a pattern."""
    if isinstance(node, ast.Compare | ast.MatchValue):
        return False
    if isinstance(node, ast.Constant):
        return node.value == text
    return any(produces(child, text) for child in ast.iter_child_nodes(node))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("reason = 'converged' if gap <= tol else None", True),
        ("replace(result, reason='converged')", True),
        ("done = reason == 'converged'", False),
        ("done = reason in ('converged', 'stalled')", False),
    ],
)
def test_producing_a_string_is_told_from_comparing_with_it(code, expected):
    assert produces(ast.parse(code), "converged") == expected


def test_only_the_certificate_declares_convergence():
    files = [name for name, tree in syntax_trees().items() if produces(tree, "converged")]
    assert files == ["objective/certificate.py"]


def test_only_auto_chooses_an_inner_solver():
    """The exceptions are the default of ``Newton()``, and the row-space solver's fallback."""
    nodes = [(name, node) for name, tree in syntax_trees().items() for node in ast.walk(tree)]
    classes = [node for _, node in nodes if isinstance(node, ast.ClassDef)]
    solvers = {"InnerSolver"}
    while more := {c.name for c in classes if solvers & set(map(ast.unparse, c.bases))} - solvers:
        solvers |= more
    solvers.remove("InnerSolver")
    made = {
        (name, solver)
        for name, node in nodes
        if isinstance(node, ast.Call)
        and (solver := ast.unparse(node.func).split(".")[-1]) in solvers
    }
    # A file that imports a solver could also construct it under another name.
    made |= {(name, n.name) for name, n in nodes if isinstance(n, ast.alias) and n.name in solvers}
    assert {solver for name, solver in made if name == "training/auto.py"} == solvers
    assert {each for each in made if each[0] != "training/auto.py"} == {
        ("optimizers/newton.py", "Cholesky"),
        ("optimizers/newton.py", "GramDescent"),
        ("optimizers/inner/row_space.py", "ConjugateGradients"),
    }


def test_there_is_no_accelerate_folder():
    """An older checkout may have left its bytecode behind, so we look for source files."""
    assert not [name for name in syntax_trees() if "accelerate" in name]


def test_each_library_stays_in_its_place():
    homes = {
        "matplotlib": {"plotting"},
        "plotly": {"plotting"},
        "sklearn.linear_model": {"export"},
        "scipy.optimize": set(),
    }
    for layer, name in imports():
        assert all(
            layer in allowed for library, allowed in homes.items() if name.startswith(library)
        )
        assert not (name == "warnings" and ORDER.index(layer) < ORDER.index("estimators"))


def test_only_the_search_borrows_private_parts_of_scikit_learn():
    private = {(layer, name) for layer, name in imports() if re.match(r"sklearn\..*\b_", name)}
    private = {each for each in private if each[1] != "sklearn.utils._safe_indexing"}  # documented
    assert {layer for layer, _ in private} == {"model_selection"}
    assert len(private) == len(machinery.__all__)


def test_only_the_public_modules_export_names():
    for name in ORDER[ORDER.index("exceptions") :]:
        module = importlib.import_module(f"sklearn_linear_edu.{name}")
        assert bool(module.__all__) == (name in PUBLIC)
        assert all(getattr(module, each).__doc__ for each in module.__all__)


def functions_and_classes():
    for found in pkgutil.walk_packages([ROOT], "sklearn_linear_edu."):
        module = importlib.import_module(found.name)
        own = [each for each in vars(module).values() if inspect.getmodule(each) is module]
        classes = list(filter(inspect.isclass, own))
        members = [each for cls in classes for each in vars(cls).values()]
        yield from [*classes, *filter(inspect.isfunction, own + members)]


def test_every_annotation_can_be_evaluated():
    undefined = []
    for each in functions_and_classes():
        try:
            inspect.get_annotations(each)
        except NameError as error:
            undefined.append((each.__qualname__, error.name))
    assert undefined == []


def loaded_by(code):
    code += "; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_importing_the_package_loads_nothing_else():
    loaded = loaded_by("import sklearn_linear_edu")
    assert not [name for name in loaded if name.startswith(("sklearn_linear_edu.", "scipy"))]


def test_a_plain_fit_loads_no_heavy_library_no_tool_and_no_other_optimizer():
    loaded = loaded_by("import sklearn_linear_edu as edu; edu.Ridge().fit([[0], [1]], [0, 1])")
    unused = [*ORDER[ORDER.index("basis") :], "optimizers.update_rule", "optimizers.lbfgs"]
    unused += ["losses.logistic", "estimators.generalized", "training.second_solve"]
    assert f"{ROOT.name}.optimizers.closed_form" in loaded
    assert not {"matplotlib", "dask", *(f"{ROOT.name}.{name}" for name in unused)} & loaded
