"""Read TVM's errors: which mean "not supported", and which two are the same."""

import re
from itertools import takewhile

from tvmfuzz.operators import OPERATORS

UNSUPPORTED = re.compile(
    "|".join(
        [
            r"unsupported|not (yet |currently )?(supported|implemented)|(only|not|n't) (\w+ )?supports?|NotImplemented",
            # An operator or a function of the C library that has no code for this type.
            r"CodeGenVM cannot (handle|emit)|unknown intrinsic|Unresolved call|Symbols not found",
            r"Cannot decide (min_value|max_value|infinity)",
            r"MatchesCode\(\w+::kDLFloat\)|is_float\(\)\) is false",
            # A shape that TVM could not infer from symbolic lengths.
            r"expects all Tensor\w+ has shape",
        ]
    ),
    re.IGNORECASE,
)
# Errors that Python raises by itself, where nobody meant to refuse anything.
ACCIDENTS = {"AttributeError", "IndexError", "KeyError", "NameError", "UnboundLocalError", "ZeroDivisionError"}
# After its first line, a message may quote the program: single lines of code, or a whole module.
CODE = re.compile(r" = |[%@{}]|^\W*$|^\s*[\w.]+\(")
DUMP = re.compile(r"\s*(# from tvm|@[IRT]\.|Stack trace|Traceback)")
# How a message names a constant, with a line break in the middle of its sentence.
CONSTANT = re.compile(r'metadata\["[\w.]+"\]\[\d+\](\s*# Metadata omitted\..*? to show it\.)?')
# What is left of a program's names, numbers, types and sums of them, once each has its placeholder.
OPERANDS = re.compile(r"(?<!\S)(?:TYPE|N|n|_|[-+*%]|//?)(?=[\s,.]|$)")
NO_PLACE = "[ffi]"  # raised by the containers and conversions that all of TVM uses


def _without_operator_dumps(message: str) -> str:
    return re.sub(r'ir\.Op\(.*?name="([\w.]+)".*?support_level=\d+\)', r"\1", message)


def headline(message: str) -> str:
    """The first line, with each dump of an operator cut down to its name."""
    return _without_operator_dumps(message.strip().partition("\n")[0]).strip()[:300]


def gist(message: str) -> str:
    """The headline, and the next line too where the headline only announces it."""
    line, rest = headline(message), message.strip().partition("\n")[2]
    return f"{line} {headline(rest)}".strip() if line.endswith(":") and not DUMP.match(rest) else line


def is_unsupported(error: str, message: str) -> bool:
    return bool(UNSUPPORTED.search(f"{error} {headline(message)}"))


def is_explained(error: str, message: str) -> bool:
    """A refusal says what is wrong. A bare failed check does not."""
    line = headline(message)
    return error not in ACCIDENTS and bool(line) and not (line.startswith("Check failed") and line.endswith(":"))


def signature(error: str, message: str, log: str = "") -> str:
    """What stays the same when one fault is met with other shapes, types and names: the words, and who raised them."""
    first, *later = CONSTANT.sub("_", _without_operator_dumps(message)).strip().splitlines() or [""]
    prose = [line for line in takewhile(lambda line: not DUMP.match(line), later) if not CODE.search(line)]
    text = " ".join(dict.fromkeys(map(_general, [first, *prose])))
    return f"{error}: {' '.join(text.split())} {_raiser(log)}".strip()


def _general(line: str) -> str:
    text = re.sub(r"\b(T\.)?(b?float|u?int|bool)\d*\b", "TYPE", line[:2000])
    text = re.sub(r"(?<=layout ).*|(?<=`)[^` ]+(?=`)|\b(?:[lg]?v|x)\d+\b|\b[lg]v\b", "_", text)
    text = re.sub(r"\b(?:R|relax)\.([\w.]*\w)", lambda name: "OP" if name[1] in OPERATORS else name[0], text)
    # A failed check's condition is TVM's source. Other brackets hold parts of the program.
    check = found.group() if (found := re.match(r"Check failed: .*?(is false:| : )", text)) else ""
    text, count = text.removeprefix(check), 1
    while count:
        text, count = re.subn(r"\([^()]*\)|\[[^][]*\]", "", text)
    # A bracket is left open where the line was cut. Versions move classes between modules.
    text = re.sub(r"\(.*|\b[a-z_.]+\.(?=[A-Z])", "", text)
    text = re.sub(r"-?\d+(\.\d+)?(e[-+]?\d+)?", "N", re.sub(r"\([^()]* vs\. [^()]*\)", "", check) + text)
    return OPERANDS.sub("", text)


def _frames(log: str) -> list[tuple[str, str]]:
    frames = re.findall(r'^ *File "([^"]+)", line \d+,?(?: in (.*))?', log, re.MULTILINE)
    return [(file, function) for file, function in frames if file != "<unknown>"]


def _raiser(log: str) -> str:
    """The innermost file. Native functions are left out, since one template has many names."""
    frames = _frames(log)
    if not frames:
        return ""
    return NO_PLACE if re.search("tvm[-_]ffi/", frames[-1][0]) else f"[{frames[-1][0].rpartition('/')[2]}]"


def lowering_code(log: str) -> list[str]:
    """The functions in a traceback that lower an operator: TVM's own in Python, and those of a prelude."""
    return [
        f"{file.rpartition('/')[2]}:{function}"
        for file, function in _frames(log)
        if file == "prelude.py" or (file.endswith(".py") and re.search(r"/(topi|legalize_ops)/", file))
    ]
