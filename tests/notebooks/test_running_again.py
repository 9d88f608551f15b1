"""After Run All, a cell that is run again must find the values that it found the first time."""

import ast
import symtable

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from funclearn.resources import NOTEBOOKS

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def globals_used(scope):
    return {*(s.get_name() for s in scope.get_symbols() if s.is_global())}.union(
        *map(globals_used, scope.get_children())
    )


def events(node):
    """What a node does to the notebook's names, in order: "read", "set" or "defer" to a call."""
    if isinstance(node, ast.Name):
        yield "read" if isinstance(node.ctx, ast.Load) else "set", node.id, None
    elif isinstance(node, ast.alias):
        yield "set", (node.asname or node.name).partition(".")[0], None
    elif isinstance(node, ast.FunctionDef | ast.ClassDef):
        (*_, body) = symtable.symtable(ast.unparse(node), "", "exec").get_children()
        yield "set", node.name, None
        yield "defer", node.name, globals_used(body)
    elif isinstance(node, (ast.Lambda, *COMPREHENSIONS)):
        scope = symtable.symtable(f"lambda: ({ast.unparse(node)})", "", "exec")
        yield from (("read", name, None) for name in globals_used(scope))
    else:
        if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
            yield "read", node.target.id, None
        first = getattr(node, "iter", None) or getattr(node, "value", None)
        for child in sorted(ast.iter_child_nodes(node), key=lambda child: child is not first):
            yield from events(child)


def clashes(cells):
    """The names that a cell takes from earlier cells, and that a later cell sets anew."""
    functions, readers, found = {}, {}, []
    for number, source in enumerate(cells, 1):
        own, taken = set(), set()
        for action, name, used in events(ast.parse(TransformerManager().transform_cell(source))):
            if action == "defer":
                functions[name] = used
            elif action == "set":
                own.add(name)
                functions.pop(name, None)
            else:
                needed = {name}
                while more := {n for f in needed for n in functions.get(f, ())} - needed:
                    needed |= more
                taken |= needed - own
        found += [(name, readers[name], number) for name in sorted(own & readers.keys())]
        readers = dict.fromkeys(taken, number) | readers
    return found


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (["n = 1", "print(n)", "n = 2"], ["n"]),
        (["n = 1", "print(n)", "for n in []: pass"], ["n"]),
        (["n = 1", "def f(): return n", "def g(): return f()", "g()", "n = 2"], ["n"]),
        (["n = 1", "[n for _ in 'a']", "import n"], ["n"]),
        (["n = 1", "n = n + 1", "n += 1"], ["n"]),
        (["n = 1; print(n)", "n = 2; print(n)"], []),
        (["n = 1", "print(n)", "[n for n in 'a']", "def f(n): n = 2"], []),
        (["[n for n in 'a']", "lambda n: n", "n = 2"], []),
    ],
)
def test_what_counts_as_a_clash(cells, names):
    assert [name for name, *_ in clashes(cells)] == names


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_no_cell_sets_a_name_that_an_earlier_cell_needs(path):
    cells = [cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    found = [f"`{name}` is read by code cell {a} and set by {b}" for name, a, b in clashes(cells)]
    assert not found, "\n".join(found)
