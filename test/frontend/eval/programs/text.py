import bisect
import os
import textwrap
from pathlib import Path


def main():
    µ = 1  # The micro sign is read as a mu.
    print(μ, dict(ﬁrst=µ))
    for spec in ["", "8", "<8", "^9", "+", " ", "08", "+08", ",", "010,", "_", "*>10", "é^7"]:
        print([format(value, spec) for value in (0, 42, -1234567, 3.5, -1234.5678, 1e20)])
    for spec in ["x", "#X", "#010b", "_b", "o", "d", "5d", "=+6d", ".2f"]:
        print([format(value, spec) for value in (0, 255, -77, True, 2**70)])
    for spec in [".2f", "10.3e", "E", "g", ".3g", ".0f", ".1%", ",.1f", ".3", ".1", "012.3f", "#g", "F"]:
        print([format(value, spec) for value in (0.0, 1.0, 100.0, 0.000012345, -98765.4321, 1e16, float("inf"))])
    name, width = "tile", 7
    print(f"{name!r:>{width}}|{name:.2}|{name:^8}|{width=}|{{}}|{[name]}|{None}|{True}|{65:c}")
    print("{} {} {x:>4} {{}}".format(1, "b", x=2), "{1}{0!r}{2[0]}{3[k]:{4}}".format("a", 2, [3], {"k": 1}, 3))
    print("%d %5.2f %-4s| %r %03d %x %% %+d %c %e" % (1, 2.5, "a", "b", 7, 255, 3, 65, 0.5), "%(a)s" % {"a": 1})
    print("%s" % [1], "%*d" % (4, 2), repr("it's"), repr('say "x" it\'s'), repr("a\n\t\\\x01é"), str([None, "x"]))
    for text in ["", "  a b,, c ", "float16", "Hello, wOrld", "a,b,c", "123", "x\ny\n", "_n1"]:
        print(text.split(), text.split(","), text.split(None, 1), text.rsplit(",", 1), text.splitlines())
        print([text.strip(), text.lstrip(" a"), text.rstrip("c6 "), text.upper(), text.title(), text.capitalize()])
        print(text.find("b"), text.rfind(","), text.count(","), text.partition(","), text.rpartition(","))
        print(text.startswith(("f", "H")), text.endswith("16"), text.isdigit(), text.isalpha(), text.isidentifier())
        print([text.replace(",", ";", 1), text.replace("", "-"), text.center(9, "*"), text.zfill(5), text[::-2]])
        print([text.removeprefix("float"), text.removesuffix("c"), text.ljust(4), text[1:-1]], text.islower())
    word = "naïve→😀"
    print(len(word), word[2], word[-1], word[2:6], list(word), word.find("v"), [ord(c) for c in word], word[::-1])
    print([chr(code) for code in (65, 239, 8594, 128512)], "ab" * 3, "a" < "b", "oa" in "float", "-".join("abc"))
    for path in ["/a/b/../c.py", "a//b/", ".hidden", "/", "../x.tar.gz"]:
        print(os.path.split(path), os.path.splitext(path), os.path.normpath(path), os.path.join("r", path, "e"))
    print(os.environ.get("TIRC_NO_SUCH_VARIABLE", "unset"), Path(__file__).resolve().parents[0].name, Path("a") / "b")
    print([textwrap.dedent(text) for text in ["\n    a\n      b\n  \n    c", "\ta\n b", ""]])
    print([textwrap.indent("a\n\n b\n", "> ")], bisect.bisect_left("abbc", "b"), bisect.bisect("abbc", "b"))
