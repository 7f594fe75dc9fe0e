"""Read TVM's errors: which mean "not supported", and which two are the same."""

import re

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


def headline(message: str) -> str:
    """The first line, with each dump of an operator cut down to its name."""
    first = message.strip().partition("\n")[0]
    return re.sub(r'ir\.Op\(.*?name="([\w.]+)".*?support_level=\d+\)', r"\1", first).strip()[:300]


def is_unsupported(error: str, message: str) -> bool:
    return bool(UNSUPPORTED.search(f"{error} {headline(message)}"))


def is_explained(error: str, message: str) -> bool:
    """A refusal says what is wrong. A bare failed check does not."""
    line = headline(message)
    return error not in ACCIDENTS and bool(line) and not (line.startswith("Check failed") and line.endswith(":"))


def signature(error: str, message: str, log: str = "") -> str:
    """What stays the same when one fault is met with other shapes, types and names."""
    text = re.sub(r"\b(T\.)?(b?float|u?int|bool)\d*\b", "TYPE", headline(message))
    text = re.sub(r'R\.Tensor\(.*?"\)', "TENSOR", text)
    text = re.sub(r"(?<=layout ).*|(?<=`)[^` ]+(?=`)", "_", text)
    text = re.sub(r"-?\d+(\.\d+)?(e[-+]?\d+)?", "N", text)
    return f"{error}: {' '.join(text.split()[:12])} {_place(log)}".strip()


def _place(log: str) -> str:
    """Where TVM raised: the operator's own Python code if there is any, else the innermost file."""
    files = [name for name in re.findall(r'^ *File "([^"]+)"', log, re.MULTILINE) if name != "<unknown>"]
    own = [name for name in files if name.endswith(".py") and re.search(r"/(topi|legalize_ops)/", name)]
    return f"[{(own or files)[-1].rpartition('/')[2]}]" if files else ""
