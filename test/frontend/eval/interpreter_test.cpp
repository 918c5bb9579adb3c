#include "frontend/eval/interpreter.h"

#include <glob.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <thread>

#include "frontend/eval/frame.h"
#include "frontend/eval/module.h"
#include "frontend/eval/objects.h"
#include "frontend/syntax/parser.h"

namespace tirc::eval {
namespace {

constexpr Limits kQuickLimits{.steps = 300'000, .call_depth = 100};

Module& load_text(Interpreter& in, const std::string& text) {
  return in.load(syntax::make_source("test.py", text));
}

// The repr() of the module's `x`, or "line:column: message".
std::string x_of(Interpreter& in, const std::string& text) {
  try {
    return in.repr(load_text(in, text).find(in, "x").value());
  } catch (const CompileError& error) {
    const Location& at = error.diagnostic.location;
    return fmt::format("{}:{}: {}", at.line, at.column, error.what());
  }
}

struct Example {
  std::string text;
  std::string outcome;  // The start of it.
};

void check(const std::vector<Example>& examples) {
  for (const auto& [text, outcome] : examples) {
    Interpreter in({.limits = kQuickLimits});
    const std::string got = x_of(in, text);
    const bool is_error = outcome.find(": ") != std::string::npos && outcome[0] != '{';
    EXPECT_EQ(is_error ? got.substr(0, outcome.size()) : got, outcome) << text.substr(0, 500);
  }
}

std::string printed_by_main(const std::string& path) {
  std::string output;
  Interpreter in({.print = [&](const std::string& text) { output += text; }});
  try {
    in.call(in.load(syntax::read_source(path)).find(in, "main").value());
  } catch (const CompileError& error) {
    output += render(error.diagnostic);
  }
  return output;
}

std::string printed_by_cpython(const std::string& path) {
  const std::string module = path.substr(path.rfind('/') + 1, path.size() - path.rfind('/') - 4);
  const std::string command = fmt::format(
      "cd eval/programs && '" TIRC_PYTHON "' -X utf8 -B -c 'import {0}; {0}.main()'", module);
  FILE* pipe = popen(command.c_str(), "r");  // NOLINT(bugprone-command-processor): fixed text.
  std::string output;
  for (int byte = 0; (byte = fgetc(pipe)) != EOF;) output += char(byte);
  EXPECT_EQ(pclose(pipe), 0) << command;
  return output;
}

TEST(Interpreter, PrintsWhatCPythonPrints) {
  glob_t found;
  ASSERT_EQ(glob("eval/programs/*.py", 0, nullptr, &found), 0);
  const std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  for (const std::string& path : paths)
    EXPECT_EQ(printed_by_main(path), printed_by_cpython(path)) << path;
}

TEST(Interpreter, ThreadsShareNothing) {
  const std::string path = "eval/programs/classes.py";
  std::string other;
  std::thread thread([&] { other = printed_by_main(path); });
  const std::string own = printed_by_main(path);
  thread.join();
  EXPECT_EQ(own, other);
}

TEST(Interpreter, RunsOnlyWhatIsNeeded) {
  check({
      {"x = 1\nwhile True: pass\nraise ValueError", "1"},
      {"a = 1 / 0\na = 2\nx = a", "2"},
      {"import torch\nshape = [2, 3]\nx = shape\nt = torch.randn(shape)\nif t.sum(): pass",
       "[2, 3]"},
      {"n = 4\nx = [n]\ntimes = [n]\ntimes.append(1 / 0)", "[4]"},
      {"def f(a: no_such_name = 3) -> nor_this: return a\nx = f()", "3"},
      {"from nowhere import *\nx = len('ab')", "2"},
      {"x = __name__", "'test'"},
      {"cache = {}\ndef get(k):\n if k not in cache: cache[k] = +k\n return cache[k]\n"
       "def bench(): print(get(1) / 0)\nbench()\nx = get(2)",
       "2"},
      {"n = 0\ndef bump():\n global n\n n += 1\ng = bump\ng()\ng()\nx = n", "2"},
      {"import os\nos.environ['A'] = 'b'\ndef f(): return os.getenv('A')\nx = f()", "'b'"},
      {"x = [1]\nx.append(1 / 0)", "2:10: ZeroDivisionError: division by zero"},
      {"x = {}\ndef add(): x[1] = [][0]\ndef setup(): add()\nsetup()", "2:19: IndexError"},
  });
}

TEST(Interpreter, LongFilesNeedNoDeepStack) {
  std::string text = "x = 0\ntable = {}\n";
  for (int i = 0; i < 3000; ++i) text += "x = x + 1\ntable[x] = 0\n";
  check({{text + "x = x + len(table)", "6000"}});
}

TEST(Interpreter, UnknownImportsFailOnlyWhereTheyMatter) {
  const std::string blame = "this depends on 'numpy'";
  const std::string np = "import numpy as np\n";
  check({
      {np + "t = np.zeros(3)[0] + 1\nprint(t)\nx = 1", "1"},
      {np + "def f():\n a, b = np.f()\n assert a\n np.log(f'{b}' if b else 1)\n return 2\nx = f()",
       "2"},
      {np + "x = isinstance(1, np.integer), np is None", "(False, False)"},
      {np + "x = f'{np.a}'.upper()", "<unknown numpy.a.upper(...)>"},
      {np + "if np.ok(): x = 1", "2:4: " + blame + " (through 'numpy.ok(...)')"},
      {np + "x = [0, 1][np.a]", "2:5: " + blame},
      {np + "x = np.a in (1, 2)", "2:5: " + blame},
      {np + "x = {1: 2}.get(np.a)", "2:5: " + blame},
      {np + "x = np.a is None", "2:5: " + blame},
      {np + "x = [1, 2]\nnp.random.shuffle(x)", "3:1: " + blame},
      {np + "try:\n x = [*np.a]\nexcept Exception:\n x = 0", "3:6: " + blame},
      {"from lib import *\nfor x in items: pass", "2:10: this depends on 'lib'"},
      {"import math\nif math.nonsense: x = 1", "2:4: this depends on 'math.nonsense'"},
      {"if open('f'): x = 1", "1:4: this depends on 'open'"},
      {"try:\n import lib\nexcept ImportError:\n raise SystemExit\nx = lib", "<unknown lib>"},
  });
}

TEST(Interpreter, ChangesThatDidNotRunAreErrors) {
  const std::string start = "import lib, numpy, functools\nL = [1]\n";
  const std::string failed = "4:4: this depends on 'lib'";
  const std::string may = "'lib' is not available at compile time, and may change";
  const std::string add = "def add(v): L.append(v)\n";
  const std::string wrapped = "@lib.wrap\n" + add;
  const std::string x = "\nx = len(L)";
  check({
      {start + "add = lambda v: L.append(v)\nif lib.a: add(2)" + x, failed},
      {start + "add = L.append\nif lib.a: add(2)" + x, failed},
      {start + "add = functools.partial(L.append, 2)\nif lib.a: add()" + x, failed},
      {start + add + "if lib.a: list(map(add, [2]))" + x, failed},
      {start + "def f(): g = L; (lambda z: z.append(2))(g)\nif lib.a: f()" + x, failed},
      {start + "find = L.index\nif lib.a: find(1)" + x, "1"},
      {start + add + "lib.each(add)" + x, "4:1: " + may},
      {start + "y = lib.run(f=lambda: L.pop())" + x, "3:5: " + may},
      {start + "lib.run(lambda: len(L))" + x, "1"},
      {start + wrapped + x, "3:2: " + may},
      {start + "@functools.singledispatch\n" + add + x, "1"},
      {start + "@functools.singledispatch\n" + add + "add(2)" + x,
       "5:1: 'functools.singledispatch'"},
      {start + "lib.fill(L)" + x, "3:1: " + may},
      {start + "y = lib.size({'a': (L,)})" + x, "3:5: " + may},
      {start + "y = lib.size(*[L])" + x, "3:5: " + may},
      {start + "def g(): yield L.pop()\nG = zip(g())\nif lib.a: next(G)" + x, "5:4: this depends"},
      {start + "numpy.fromiter(L.pop() for _ in 'a')" + x, "3:1: 'numpy' is not"},
      {start + "numpy.fromiter(map(L.append, [2]))" + x, "3:1: 'numpy' is not"},
      {start + "class W(lib.Base):\n def run(self): L.pop()\nW().start()" + x, "5:1: " + may},
      {start + "try:\n numpy.f()\n L.pop()\nexcept TypeError: pass" + x, "3:1: 'numpy' is not"},
      {start + "lib.tiles = L" + x, "3:1: " + may},
      {start + "class C: n = 1\nlib.patch(C)\nx = C.n", "4:1: " + may},
      {start + "lib.patch(globals())" + x, "3:1: " + may},
      {start + "numpy.save('f', L)\ny = lib.size(tuple(L))\nlib.log.info(L)" + x, "1"},
      {start + "[L.append(v) for v in numpy.arange(2)]" + x, "3:1: 'numpy' is not"},
      {start + "numpy.ok() and L.pop()" + x, "3:1: 'numpy' is not"},
      {start + "class C:\n def __del__(self): L.pop()" + x, "3:1: 'gc' is not"},
  });
}

TEST(Interpreter, AFailedStatementIsFollowedThroughValues) {
  const std::string start = R"(import lib, contextlib
L = [1]; D = {"l": L}; E = {}
def get(): return L
def add(): L.append(2)
HOOKS = {"a": add}
class Maker:
 def __init__(self): add()
class Box:
 def __init__(self, items): self.items = items
 def grow(self): self.items += [2]
 def __setitem__(self, k, v): add()
 def __add__(self, other): add()
 @property
 def p(self): add()
class Guard:
 def __enter__(self): pass
 def __exit__(self, *a): add()
class Base:
 def __init_subclass__(cls): add()
@contextlib.contextmanager
def around(): yield L
def put(k, v):
 E[k] = v
 return v
def cached(k):
 if k not in E: E[k] = k * 2
 return E[k]
def outer():
 def inner(z): z.clear()
 return inner
box = Box(L)
if lib.a:
 )";
  const std::string failed = "32:4: this depends on 'lib'";
  for (const char* change : {"get().append(2)",
                             "y = get(); y[0] = 3",
                             "HOOKS['a']()",
                             "Maker()",
                             "Box(L).grow()",
                             "for f in HOOKS.values(): f()",
                             "box.grow()",
                             "box[0] = 1",
                             "box + 1",
                             "box.p",
                             "with Guard(): pass",
                             "with around() as y: y.pop()",
                             "class C(Base): pass",
                             "outer()(L)",
                             "for v in list(D.values()): v.pop()",
                             "t = []; t.append(L); t[0].pop()",
                             "lib.fill(D)",
                             "getattr(box, 'items').pop()",
                             "(L if lib.b else []).pop()",
                             "D.get('l').pop()"})
    check({{start + change + "\nx = len(L)", failed}});
  for (const char* no_change :
       {"y = list(L); y.append(2)", "y = get()[:]; y.pop()", "print(box, D)", "def later(): add()",
        "y = dict(D); y['l'] = 0", "Box(L)"})
    check({{start + no_change + "\nx = len(L)", "1"}});
  check({
      {start + "y = put(1, 2)\nx = E.get(1)", failed},
      {start + "E['k'] = 1\nx = 'k' in E", failed},
      {start + "E['k'] = 1\nx = len(E)", failed},
      {start + "E['k'] = 1\nx = E.get('j', 5)", "5"},
      {start + "cached(1)\nx = cached(2)", "4"},
      {start + "cached(1)\nx = 1 in E", failed},
      {start + "box.n = 1\nx = hasattr(box, 'n')", failed},
  });
}

TEST(Interpreter, AnOrderThatChangesFromRunToRunIsAnError) {
  const std::string start = "S = {'q', 'k', 'vv'}\nL = []\n";
  for (const char* use :
       {"x = list(S)[0]", "x, y, z = S", "x = next(iter(S))", "x = S.pop()", "x = min(S, key=len)",
        "x = sorted(S, key=len)[0]", "x = dict(enumerate(S))", "x = [L.append(s) for s in S]",
        "x = list({s: 1 for s in S})[0]", "x = {len(s): s for s in S}", "for x in S: pass",
        "for s in S: L.append(s)\nx = L", "x = [*{len(s) for s in S}]",
        "x = tuple(S) == ('q',) * 3", "x = 0\nfor s in S: x = 2 * x + ord(s[0])",
        "x = list({1, 9, 17})[0], {17, 9, 1}\nx = x[0]",
        "def f():\n for s in S: return s\nx = f()"}) {
    Interpreter in;
    EXPECT_NE(x_of(in, start + use).find("depends on the order of a set"), std::string::npos)
        << use;
  }
  check({{start + "x = '-'.join(S) == 'q'", "3:5: the text"},
         {start + "if hash('q') % 2: x = 1", "3:4: this depends on 'hash(str)'"},
         {"n = 1000\nx = n is 10 ** 3", "2:5: Python does not say"}});
}

TEST(Interpreter, OnlyOptionalPackagesAreMissing) {
  const std::string arms = "\n x = 1\nexcept ImportError:\n x = 0";
  check({
      {"try:\n import numpy.linalg, json" + arms, "1"},
      {"try:\n from os import cpu_count" + arms, "1"},
      {"try:\n from math.nothing import f" + arms, "1"},
  });
}

TEST(Interpreter, WhichWayATryWentMayBeUnknown) {
  const std::string blame = ": this depends on 'lib'";
  const std::string missing = "\nexcept ImportError:\n ";
  check({
      {"try:\n import lib\n a = 1" + missing + "a = 0\nx = [1, 2][a]", "6:5" + blame},
      {"a = 0\ntry:\n import lib\n a = 1" + missing + "pass\nx = [1, 2][a]", "7:5" + blame},
      {"try:\n from lib import a" + missing + "a = 0\nx = [1, 2][a]", "5:5" + blame},
      {"try:\n import lib" + missing + "lib = None\nx = lib is None", "5:5" + blame},
      {"x = [1]\ntry:\n import lib\n x.pop()" + missing + "pass", "2:1: 'lib' is not"},
      {"def f():\n try: import lib\n except ImportError: return 0\n return 1\nx = f()",
       "2:2" + blame},
      {"def f(): import lib\ntry:\n f()\n a = 1" + missing + "a = 0\nx = [1, 2][a]", "7:5" + blame},
      {"import lib\ntry:\n lib.f()\n a = 1\nexcept TypeError:\n a = 0\nx = [1, 2][a]",
       "7:5" + blame},
      {"import contextlib\na = 0\nwith contextlib.suppress(ImportError):\n from lib import b\n a = "
       "1\n"
       "x = [1, 2][a]",
       "6:5" + blame},
      {"try:\n from lib import f" + missing + "def f(): return 3\nx = f()", "3"},
      {"try:\n import math, lib" + missing + "pass\nx = math.isqrt(9)", "3"},
  });
}

TEST(Interpreter, AnnotationsAreRightOrUnknown) {
  const std::string type = "class C:\n a: int\n b: 'int'\n c: list[int]\nA = C.__annotations__\n";
  check({
      {type + "x = A['a'] is int, A['b'], list(A)", "(True, 'int', ['a', 'b', 'c'])"},
      {"from __future__ import annotations\n" + type + "x = A['a']", "'int'"},
      {type + "if A['c'] == 'list': x = 1", "6:4: this depends on '__annotations__'"},
      {"def f(a: int): pass\nif getattr(f, '__annotations__', {}): x = 1", "2:4: this depends on"},
  });
}

TEST(Interpreter, TextOfAnUnknownValueAnswersNothing) {
  const std::string start = "import lib\ns = str([lib.a])\n";
  for (const char* use : {"s == 'a'", "'a' < s", "{'a': 1}.get('a' + s)", "len(f'{s}')", "s in 'a'",
                          "'-'.join([s]).startswith('a')", "int('%s' % s)",
                          "'{}'.format(s).upper()[0]", "hasattr(s, s)", "len('\\N{DEGREE SIGN}')"})
    check({{start + "x = " + use, "3:5: the text "}});
  check({{start + "x = isinstance(s, str), bool(s), s == 1", "(True, True, False)"}});
}

TEST(Interpreter, ErrorsPointAtTheUsersLine) {
  check({
      {"x = 1 + y", "1:9: NameError: name 'y' is not defined"},
      {"y = 1\ndef f():\n y += 1\nx = f()", "3:2: UnboundLocalError: variable 'y' has no value"},
      {"def f(a, b): pass\nx = f()", "2:5: TypeError: f() is missing a value for 'a', 'b'"},
      {"x = sorted([], by=1)", "1:5: TypeError: sorted() got an unexpected keyword argument 'by'"},
      {"x = 'a' + 1", "1:5: TypeError: unsupported operand type(s) for +: 'str' and 'int'"},
      {"x, y = 1, 2, 3", "1:1: ValueError: too many values to unpack (expected 2)"},
      {"def f(n):\n assert n % 2 == 0, f'{n} is odd'\nx = f(3)", "2:2: AssertionError: 3 is odd"},
      {"import math\nx = math.gcd(1.5, 2)", "2:5: TypeError: 'float' object cannot"},
      {"import itertools\nx = list(itertools.starmap(lambda: 1 / 0, [()]))", "2:36: ZeroDiv"},
      {"l = [1]\nclass I:\n def __index__(self): return l.clear() or 0\nx = l[I()]",
       "4:5: IndexError"},
      {"class x(metaclass=len): pass", "1:1: metaclasses are not supported"},
      {"def f():\n print((yield))\nx = list(f())", "2:9: 'yield' is supported only"},
  });
}

TEST(Interpreter, ErrorsCarryTheChainOfCalls) {
  Interpreter in;
  Module& module =
      load_text(in, "def inner(n): return 1 // n\ndef outer(): return sum(map(inner, [0]))");
  try {
    in.evaluate_text(module, "outer()", "-D n");
    FAIL();
  } catch (const CompileError& error) {
    std::string chain;
    for (auto call = error.diagnostic.location.caller; call; call = call->location.caller)
      chain +=
          fmt::format("{} {}:{}; ", call->callee, call->location.file->path, call->location.line);
    EXPECT_EQ(chain, "inner test.py:2; outer -D n:1; ");
  }
}

TEST(Interpreter, LimitsGiveLocatedErrors) {
  const std::string too_large = "1:5: this compile-time value would have more than";
  const std::string deep = "x = []\nfor _ in range(20000): x = [x]\n";
  check({
      {"x = [0] * 10**11", too_large},
      {"x = 'ab' * 2**62", too_large},
      {"x = list(range(10**12))", too_large},
      {"x = format(1, '99999999999999999999')", too_large},
      {"x = 9 ** 9 ** 12", "1:5: this integer would have more than 65536 bits"},
      {"x = 1 << 10**30", "1:5: this integer would have more than 65536 bits"},
      {"while True: x = 1", "1:17: compile-time evaluation takes more than 300000 steps"},
      {"import itertools\nx = sum(itertools.count())", "2:5: compile-time evaluation takes more"},
      {"def f():\n try: f()\n except BaseException: pass\nx = f()",
       "2:7: calls nest more than 100"},
      {deep + "x = len(x)", "1"},
  });
  Interpreter in({.limits = {.stack_bytes = 1 << 20}});
  EXPECT_EQ(x_of(in, deep + "x = x == [x]"), "3:5: compile-time evaluation nests too deeply");
}

TEST(Interpreter, RecordsTheFilesThatItImported) {
  Interpreter in({.import_folders = {"eval/programs"}});
  EXPECT_EQ(x_of(in, "import arithmetic\nfrom package.settings import TILE as x"), "16");
  EXPECT_EQ(in.files_read(),
            (std::vector<std::string>{
                "test.py", "eval/programs/arithmetic.py", "eval/programs/package/__init__.py",
                "eval/programs/package/settings.py", "eval/programs/package/inner/leaf.py"}));
}

// Stands for a run-time value: it writes down what is done to it.
class Symbol final : public Object {
 public:
  explicit Symbol(std::string text) : text_(std::move(text)) {}
  std::string type_name() const override { return "Symbol"; }
  bool is_runtime_value() const override { return true; }
  std::string repr(Interpreter&) override { return text_; }
  MaybeValue binary(Interpreter& in, ast::BinaryOp op, const Value& other,
                    bool reflected) override {
    return reflected ? infix(in, other, spelling(op), self())
                     : infix(in, self(), spelling(op), other);
  }
  MaybeValue compare(Interpreter& in, ast::CompareOp op, const Value& other) override {
    return infix(in, self(), spelling(op), other);
  }
  MaybeValue builtin(Interpreter& in, std::string_view name, const Values& arguments) override {
    return make<Symbol>(std::string(name) + in.repr(Value::list(arguments)));
  }
  static Value infix(Interpreter& in, const Value& left, const char* op, const Value& right) {
    return make<Symbol>(fmt::format("({} {} {})", in.repr(left), op, in.repr(right)));
  }

 private:
  std::string text_;
};

void add_symbols(Interpreter& in) {
  in.add_native_module("sym.core", [](Interpreter&, Module& module) {
    module.def("new(name='n')", [](Interpreter& in, const Bound& args) {
      return make<Symbol>(in.to_str(args["name"]));
    });
  });
}

TEST(Interpreter, NativeObjectsTakeOverOperatorsAndBuiltins) {
  const std::vector<Example> examples = {
      {"x = 1 - n, 2 < n", "((1 - n), (n > 2))"},
      {"x = min(4, 3, n), range(0, n), abs(n)", "(min[3, n], range[0, n], abs[n])"},
      {"x = [1, 2][n]",
       "4:5: TypeError: a list index must be an integer known at compile time, but n is known only "
       "when the kernel runs"},
      {"x = lib.copy(n)",
       "4:5: this depends on 'lib' (through 'lib.copy'), which is not available at compile time"},
  };
  for (const auto& [text, outcome] : examples) {
    Interpreter in;
    add_symbols(in);
    EXPECT_EQ(x_of(in, "import lib\nimport sym.core\nn = sym.core.new()\n" + text), outcome);
  }
}

class Tracer final : public Rules {
 public:
  Value bind(Frame& frame, const std::string& name, const Value& value) override {
    trace += fmt::format("{} = {}; ", name, frame.interpreter().repr(value));
    return make<Symbol>(name);
  }
  MaybeFlow run_if(Frame& frame, const ast::If& node, const Value& condition) override {
    if (!condition.as<Symbol>()) return {};
    trace += fmt::format("if {}: ", frame.interpreter().repr(condition));
    return frame.execute(node.body);
  }
  MaybeFlow run_for(Frame& frame, const ast::For& node, const Value& iterable) override {
    trace += fmt::format("for {}: ", frame.interpreter().repr(iterable));
    frame.assign(*node.target, make<Symbol>("i"), true);
    return frame.execute(node.body);
  }
  MaybeValue logical(Frame& frame, ast::LogicalOp, const Value& left, const Lazy& right) override {
    return Symbol::infix(frame.interpreter(), left, "&&", right());
  }

  std::string trace;
};

TEST(Interpreter, RulesCoverOneBodyOnly) {
  Interpreter in;
  Module& module = load_text(in, R"(
def plain():
    total = 0
    for k in range(3):
        total += k
    return total
def traced(n: plain()):
    for i in range(4):
        if 0 < i < n:
            a = i * plain()
            a += 1
        if False:
            undefined
    return a
)");
  const Value traced = module.find(in, "traced").value();
  Function& function = *traced.as<Function>();
  Tracer tracer;
  EXPECT_EQ(in.repr(function.run(in, {{"n", make<Symbol>("n")}}, &tracer)), "a");
  EXPECT_EQ(tracer.trace, "for range(0, 4): if ((i > 0) && (i < n)): a = (i * 3); a = (a + 1); ");
  EXPECT_EQ(function.evaluate_annotation(in, *function.parameters()[0].annotation).as_int(), 3);
}

}  // namespace
}  // namespace tirc::eval
