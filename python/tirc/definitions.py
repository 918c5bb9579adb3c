"""The source of a function, and the names that it takes from outside itself."""

import ast
import collections
import dataclasses
import dis
import functools
import linecache
import sys
import zlib
from collections.abc import Iterator
from types import CodeType, FrameType, FunctionType

Node = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


@dataclasses.dataclass(frozen=True, eq=False)
class Definition:
    file: str
    name: str  # Dotted, as frontend/recording/excerpt.h spells it.
    line: int
    text: str
    node: Node
    code: CodeType
    is_factorys_only_kernel: bool  # It stands in a function, which defines no other `T.prim_func`.

    @functools.cached_property
    def checksum(self) -> int:
        return zlib.crc32(self.text.encode())

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        """What runs when the function is called: not its own decorators, defaults or annotations."""
        body = self.node.body if isinstance(self.node.body, list) else [self.node.body]
        return [node for statement in body for node in ast.walk(statement)]

    @functools.cached_property
    def global_names(self) -> list[str]:
        read = {
            step.argval
            for code in _nested(self.code)
            for step in dis.get_instructions(code)
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        }
        return sorted(read & _names(self.nodes))  # pytest's rewriting of `assert` adds others.

    @functools.cached_property
    def annotation_names(self) -> list[str]:
        """Python keeps no closure for these, and tirc evaluates them."""
        own = {name for code in _nested(self.code) for name in code.co_varnames + code.co_cellvars}
        return sorted(_annotated([*ast.walk(self.node.args)]) | (_annotated(self.nodes) - own))

    @functools.cached_property
    def attributes(self) -> frozenset[str]:
        """The attributes that it may read of anything. "*" stands for those that it names at run time."""
        found = set()
        for node in [*self.nodes, *ast.walk(self.node.args)]:
            match node:
                case ast.Attribute(attr="__dict__" | "attrgetter" | "methodcaller") | ast.Name(id="vars"):
                    found.add("*")
                case ast.Attribute(attr=name, ctx=ast.Load()) | ast.AugAssign(target=ast.Attribute(attr=name)):
                    found.add(name)
                case ast.Call(func=ast.Name(id="getattr" | "hasattr"), args=[_, key, *_]):
                    found.add(str(key.value) if isinstance(key, ast.Constant) else "*")
                case ast.MatchClass(kwd_attrs=names):
                    found.update(names)
                case ast.FormattedValue():
                    found.update(("__str__", "__repr__", "__format__"))
                case ast.Name(id="str" | "repr" | "format" as name):
                    found.update((f"__{name}__", "__repr__"))
        return frozenset(found)

    @functools.cached_property
    def only_dotted(self) -> frozenset[str]:
        """The names that are only ever followed by a dot, and so are never called."""
        uses = collections.Counter(node.id for node in self.nodes if isinstance(node, ast.Name))
        dotted = collections.Counter(
            node.value.id for node in self.nodes if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
        )
        return frozenset(name for name, count in dotted.items() if uses[name] == count)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _names(nodes: list[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _annotated(nodes: list[ast.AST]) -> set[str]:
    annotations = [node.annotation for node in nodes if isinstance(node, (ast.arg, ast.AnnAssign)) and node.annotation]
    return _names([part for annotation in annotations for part in ast.walk(annotation)])


def _first_line(node: Node) -> int:
    return min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])


@functools.lru_cache(maxsize=256)
def _functions_in(source: str) -> dict[int, list[tuple[str, Node]]]:
    """By first line, each with its dotted name."""
    found: dict[int, list[tuple[str, Node]]] = collections.defaultdict(list)
    counts: collections.Counter[str] = collections.Counter()

    def visit(node: ast.AST, prefix: str) -> None:
        if isinstance(node, ast.Lambda):
            found[node.lineno].append((prefix + "<lambda>", node))
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            name, prefix = prefix + node.name, f"{prefix}{node.name}."
            if not isinstance(node, ast.ClassDef):
                counts[name] += 1
                found[_first_line(node)].append((name if counts[name] == 1 else f"{name}#{counts[name]}", node))
        for child in ast.iter_child_nodes(node):
            visit(child, prefix)

    try:
        visit(ast.parse(source), "")
    except SyntaxError:
        return {}
    return found


def _is_compiled_from(code: CodeType, node: Node) -> bool:
    """Tells the functions of one line apart."""
    if not isinstance(node, ast.Lambda):
        return node.name == code.co_name
    parameters = [each.arg for each in node.args.posonlyargs + node.args.args]
    if code.co_name != "<lambda>" or parameters != list(code.co_varnames[: code.co_argcount]):
        return False
    if sys.version_info < (3, 11):  # noqa: UP036
        return True
    body = node.body
    first, last = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
    spans = [span for span in code.co_positions() if None not in span and (span[2] or span[3])]
    return all(first <= (span[0], span[2]) and (span[1], span[3]) <= last for span in spans)


def _kernels_beside(name: str, source: str) -> int:
    """How many functions of its scope have the decorator `prim_func`."""
    return sum(
        other.rpartition(".")[0] == name.rpartition(".")[0] and "prim_func" in ast.unparse(decorator)
        for functions in _functions_in(source).values()
        for other, node in functions
        for decorator in getattr(node, "decorator_list", ())
    )


# By the code's id, since code is equal to that of an edited function whose annotations alone have changed.
_known: dict[int, tuple[CodeType, Definition | None]] = {}


def definition_of(function: FunctionType) -> Definition | None:
    """None where Python has not kept the source."""
    code = function.__code__
    if id(code) not in _known:
        # Threads that race must end with one definition.
        _known.setdefault(id(code), (code, _find_definition(function)))
    return _known[id(code)][1]


def _find_definition(function: FunctionType) -> Definition | None:
    code = function.__code__
    linecache.checkcache(code.co_filename)  # The module may have been reloaded.
    lines = linecache.getlines(code.co_filename, function.__globals__)
    source = "".join(lines)
    fitting = [each for each in _functions_in(source).get(code.co_firstlineno, ()) if _is_compiled_from(code, each[1])]
    if len(fitting) != 1:
        return None
    name, node = fitting[0]
    if isinstance(node, ast.Lambda):
        text = ast.get_source_segment(source, node) or ""
    else:
        text = "".join(lines[_first_line(node) - 1 : node.end_lineno])
    is_alone = function.__qualname__.endswith(f"<locals>.{code.co_name}") and _kernels_beside(name, source) <= 1
    return Definition(code.co_filename, name, _first_line(node), text.rstrip("\n") + "\n", node, code, is_alone)


def annotation_scope(function: FunctionType, definition: Definition) -> dict[str, object]:
    """The values of its annotations' names in the functions around it, as far as those are still running."""
    found: dict[str, object] = {}
    inner = function.__code__
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if frame.f_globals is function.__globals__ and any(each is inner for each in _nested(frame.f_code)):
            if (variables := frame.f_locals) is not frame.f_globals:
                found = {name: variables[name] for name in definition.annotation_names if name in variables} | found
            inner = frame.f_code
        frame = frame.f_back
    return found
