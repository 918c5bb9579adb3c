"""`str.format` and the `%` operator, in terms of `format`."""


def _span(text, start, letters):
    """The end of the run of `letters` that begins at `start`."""
    while start < len(text) and text[start] in letters:
        start += 1
    return start


def _closing_brace(text, start):
    depth = 0
    for position in range(start, len(text)):
        depth += (text[position] == "{") - (text[position] == "}")
        if depth == 0:
            return position
    raise ValueError("expected '}' before end of string")


def _look_up(path, args, kwargs, automatic):
    first, *steps = path.replace("[", ".[").split(".")
    if first and not first.isdigit():
        value = kwargs[first]
    else:
        value = args[int(first) if first else next(automatic)]
    for step in steps:
        if step[0] == "[":
            value = value[int(step[1:-1]) if step[1:-1].isdigit() else step[1:-1]]
        else:
            value = getattr(value, step)
    return value


def fill_braces(text, args, kwargs, automatic):
    parts = []
    position = 0
    while position < len(text):
        letter = text[position]
        if letter not in "{}" or text[position : position + 2] == letter * 2:
            parts.append(letter)
            position += 2 if letter in "{}" else 1
            continue
        if letter == "}":
            raise ValueError("Single '}' encountered in format string")
        end = _closing_brace(text, position)
        head, _, spec = text[position + 1 : end].partition(":")
        path, _, conversion = head.partition("!")
        value = _look_up(path, args, kwargs, automatic)
        if conversion:
            value = str(value) if conversion == "s" else repr(value)
        parts.append(format(value, fill_braces(spec, args, kwargs, automatic)))
        position = end + 1
    return "".join(parts)


def _convert(value, flags, width, precision, kind):
    align = "<" if "-" in flags else ">"
    if kind in "sra":
        return format(str(value) if kind == "s" else repr(value), f"{align}{width}{precision}")
    if kind == "c":
        return format(value if isinstance(value, str) else chr(value), f"{align}{width}")
    if isinstance(value, str):
        raise TypeError(f"%{kind} format: a real number is required, not str")
    if kind in "diu":
        value, kind = int(value), "d"
    sign = "+" if "+" in flags else " " if " " in flags else ""
    alternate = "#" if "#" in flags else ""
    if "0" in flags and align == ">":
        return format(value, f"{sign}{alternate}0{width}{precision}{kind}")
    return format(value, f"{align}{sign}{alternate}{width}{precision}{kind}")


def fill_percents(text, values):
    pending = list(values) if isinstance(values, tuple) else [values]
    parts = []
    position = 0

    def take():
        if not pending:
            raise TypeError("not enough arguments for format string")
        return pending.pop(0)

    while (start := text.find("%", position)) >= 0:
        parts.append(text[position:start])
        start += 1
        if text[start : start + 1] == "(":
            close = text.index(")", start)
            pending = [values[text[start + 1 : close]]]
            start = close + 1
        flags_end = _span(text, start, "-+ #0")
        end = _span(text, flags_end, "0123456789.*")
        if end == len(text):
            raise ValueError("incomplete format")
        width, dot, digits = [str(take()) if part == "*" else part for part in text[flags_end:end].partition(".")]
        kind = text[end]
        parts.append("%" if kind == "%" else _convert(take(), text[start:flags_end], width, dot + digits, kind))
        position = end + 1
    if pending and not isinstance(values, dict):
        raise TypeError("not all arguments converted during string formatting")
    return "".join(parts + [text[position:]])
