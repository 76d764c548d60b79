"""A Hypothesis strategy for the source code of small functions.

Floats stay dyadic and of modest size wherever they decide a branch or an integer, so that rounding
cannot make two correct runs differ.
"""

import re

from hypothesis import strategies as st

#: By type, the forms of an expression. Each `{type}` stands for another expression.
LEAVES = {
    "int": [
        "i",
        "j",
        "0",
        "1",
        "2",
        "-1",
        "3",
        "7",
        "62",
        "2**62",
        "10**18",
        "len(v)",
        "COUNTS[2]",
    ],
    "float": ["a", "b", "0.5", "-2.0", "3.0", "v[0]", "v[-1]"],
    "bool": ["a > 0", "b < 1", "i > j", "j == 0", "a > 30"],
    "vector": ["v", "w", "FLOATS", "v[::-1]", "M[0]", "M[1]"],
    "counts": ["k", "INTEGERS", "k[::-1]"],
    "mask": ["v > 0", "FLAGS", "k < 1", "w[1:] > 0"],
    "index": ["0", "1", "-1", "3", "i", "j", "j % 4"],
    "slice": ["1:", ":-1", ":", "::2", "::-1", "i:", ":j", "1:3"],
}
FORMS = {
    "int": [
        *(f"({{int}}) {op} ({{int}})" for op in ["+", "-", "*", "//", "%", "&", "|", "^", ">>"]),
        *["({int}) ** (j % 70)", "2 ** min(i, 99)", "pow({int}, 3)", "({int}) << (i % 80)"],
        *["-({int})", "abs({int})", "min({int}, {int})", "max({int}, {int})", "~({int})"],
        *["int({float})", "round({float})", "math.floor({float})", "divmod({int}, {int})[0]"],
        *["({bool}) + ({bool})", "({bool}) - ({bool})", "({bool}) * ({int})", "-({bool})"],
        *["({counts})[{index}]", "np.sum({counts})", "np.sum({mask})", "np.argmax({vector})"],
        *["BYTES[{index}]", "SHORTS[{index}]", "UNSIGNED[{index}]", "COUNTS[{index}]"],
        *["n[{index}]", "sum(n)", "max(n)", "len(COUNTS * 2)", "({int}) if {bool} else ({int})"],
        *["(1, 2, 5)[{index}]", "(3, 4)[{bool}]", "double({int})", "sum([{int} for _ in v])"],
    ],
    "float": [
        *(f"({{float}}) {op} ({{float}})" for op in "+-*"),
        *["({float}) / 4", "({float}) // 2", "({float}) % 1.5", "({float}) ** 2", "-({float})"],
        *["abs({float})", "min({float}, {float})", "max({float}, 0)", "np.floor({float})"],
        *["({int}) % 9 * 0.5", "({bool}) * ({float})", "({vector})[{index}]", "LIST[{index}]"],
        *["np.sum({vector})", "({vector}).max()", "({vector}) @ ({vector})", "sum({vector})"],
        *["y[{index}]", "M[{index}, {index}]", "({float}) if {bool} else ({float})"],
        *["double({float})", "sum(LIST + LIST)", "({float}) and ({float})", "({float}) or 1.0"],
    ],
    "bool": [
        *["({float}) < ({float})", "({int}) == ({int})", "({int}) >= ({int})", "0 < ({float}) < 2"],
        *["not ({bool})", "~({bool})", "({bool}) and ({bool})", "({bool}) | ({bool})"],
        *["({bool}) * ({bool})", "np.any({mask})", "({mask})[{index}]", "({int}) in n"],
        *["np.abs({float}) > 1", "bool({int})", "({float}) in (0.5, 1)"],
    ],
    "vector": [
        *["({vector}) + ({vector})", "({vector}) * ({float})", "({vector}) - ({counts})"],
        *["({vector})[{slice}]", "({vector})[{mask}]", "({vector})[{counts}]", "abs({vector})"],
        *["np.cumsum({vector})", "np.sort({vector})", "np.where({mask}, {vector}, {float})"],
        *["({mask}) * ({vector})", "(({mask}) + ({mask})) * 1.0", "BYTES * ({float})"],
        *["M[:, {index}]", "M[{index}, {mask}]", "M[{index}, {counts}]", "v * LIST", "M @ v"],
        *["np.array([{float} for _ in range(4)])", "np.maximum({vector}, {float})"],
    ],
    "counts": [
        *["({counts}) + ({counts})", "({counts}) // ({counts})", "({counts}) % 3", "-({counts})"],
        *["({counts}) * (j % 5)", "({counts}) ** (j % 3 - 1)", "({counts})[{slice}]"],
        *["({vector}).astype(np.int64)", "BYTES - BYTES[::-1]", "np.arange(j % 6)"],
    ],
    "mask": [
        *["({vector}) > ({float})", "({counts}) == ({int})", "~({mask})", "({mask}) & ({mask})"],
        *["({mask}) * ({mask})", "({mask})[{slice}]", "BYTES > ({int})"],
    ],
}
STATEMENTS = [
    *["i = {int}", "j = {int}", "i += {int}", "j *= {int}", "a = {float}", "b -= {float}"],
    *["v[{index}] = {float}", "w[{index}] += {float}", "k[{index}] = {float}", "k[{index}] += 1"],
    *["v[{slice}] = v[{slice}]", "v[{slice}] += v[{slice}]", "w += {vector}", "w *= {float}"],
    *["v[{mask}] = {float}", "w[{mask}] = {vector}", "w[{counts}] = {vector}", "w[{counts}] += 1"],
    *["M -= M[{index}]", "M += M[::-1]", "M[{index}] = {vector}", "k += {counts}", "k += {vector}"],
    *["n[{index}] += {int}", "n[{index}] += {float}", "n.append({int})", "y.append({float})"],
    *["y[{index}] = {int}", "a = y.pop()", "y += y", "w = v", "w = v[::-1]", "i, j = j, i"],
    "a += u",
]
BLOCKS = [
    "if {bool}:",
    "if a > 30:",
    "for _ in range(3):",
    "for b in {vector}:",
    "for _ in range(j % 3):",
]

RNG_CALLS = {
    "float": [
        *["rng.random()", "rng.standard_normal()", "rng.standard_exponential()"],
        *["rng.uniform(-1, {float})", "rng.normal({float}, 2)", "rng.lognormal(0, 0.5)"],
        *["rng.exponential({float})", "rng.gamma({float}, 2.0)", "rng.beta(2, {float})"],
        "rng.normal(size=j % 4).sum()",
    ],
    "int": [
        *["rng.poisson({float})", "rng.binomial(j % 50, 0.3)", "rng.integers({int})"],
        *["rng.integers(-3, {int})", "rng.poisson(2, size=3)[{index}]"],
    ],
}

#: Each variable's first value, and what the function returns of it. Unused ones are left out.
VARIABLES = {
    "a": ("v[0]", "a"),
    "b": ("v[1]", "b"),
    "i": ("int(v[2])", "i, i % 97"),
    "j": ("int(v[3])", "j, j % 97"),
    "w": ("v * 0.5", "w[0], w[1], w[-1]"),
    "k": ("INTEGERS + 0", "k[0], k[1], k[-1]"),
    "M": ("MATRIX * v[0]", "M[0, 1], M[1, 0], M[1, -1]"),
    "n": ("[0, 1, 2, int(v[2])]", "n[0], n[1], n[-1]"),
    "y": ("[0.0, 1.0, 2.0, v[0]]", "y[0], y[1], y[-1]"),
}
HELPER = "def double(value):\n    return value + value\n"
DRAW = "def f(x):\n    v = x"
SIMULATED_DRAW = """def f(rng):
    v = np.empty(4)
    for axis in range(4):
        v[axis] = np.floor(8 * rng.normal() ** 3) / 4"""


def expand(draw, template, depth, has_rng):
    """Replace each `{type}` in `template` by an expression."""

    def expand_field(match):
        kind = match[1]
        if has_rng and kind in RNG_CALLS and depth and draw(st.integers(0, 3)) == 3:
            call = expand(draw, draw(st.sampled_from(RNG_CALLS[kind])), 0, has_rng)
            return f"np.floor(4 * {call})" if kind == "float" else call
        is_leaf = not depth or kind not in FORMS or draw(st.integers(0, 2)) == 0
        form = draw(st.sampled_from((LEAVES if is_leaf else FORMS)[kind]))
        return expand(draw, form, depth - 1, has_rng)

    return re.sub(r"\{(\w+)\}", expand_field, template)


@st.composite
def generate_programs(draw, is_simulation):
    lines = []
    for _ in range(draw(st.integers(1, 2))):
        indent = "    "
        if draw(st.booleans()):
            lines.append(indent + expand(draw, draw(st.sampled_from(BLOCKS)), 1, is_simulation))
            indent *= 2
        statement = draw(st.sampled_from(STATEMENTS))
        if statement == "a += u":
            lines += [f"{indent}u = b", "    a += u"]
        else:
            lines.append(indent + expand(draw, statement, 2, is_simulation))
    used = [name for name in VARIABLES if re.search(rf"\b{name}\b", "\n".join(lines))]
    header = [f"    {name} = {VARIABLES[name][0]}" for name in used]
    results = ", ".join(["v[0], v[1], v[-1]", *(VARIABLES[name][1] for name in used)])
    start = SIMULATED_DRAW if is_simulation else DRAW
    return "\n".join([HELPER, start, *header, *lines, f"    return {results}"])
