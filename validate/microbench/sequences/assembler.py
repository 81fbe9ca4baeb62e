"""Assembles sm_90 SASS by example: it learns each form's fields from the instructions of existing cubins."""

import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

Field = tuple[int, int]  # first bit, width
Token = tuple[str, int]  # kind, value

TOKEN = re.compile(r"(?<![\w.])(?:(UR|R|UP|P|SB|B)(\d+|Z|T)\b|(-?0x[0-9a-f]+))")
FIELDS: dict[str, list[Field]] = {
    "R": [(16, 8), (24, 8), (32, 8), (64, 8)],
    "UR": [(16, 6), (24, 6), (32, 6), (64, 6)],
    "P": [(81, 3), (84, 3), (87, 3), (77, 3), (68, 3)],
    "UP": [(81, 3), (84, 3), (87, 3), (77, 3), (68, 3)],
    "B": [(16, 4)],
    "SB": [(44, 3)],
    "I": [(32, 32), (40, 24), (44, 20), (32, 12), (38, 16), (72, 8), (54, 5), (53, 5), (40, 13), (75, 5), (38, 6)],
}
SPECIAL = {"RZ": 255, "URZ": 63, "PT": 7, "UPT": 7}
CONTROL_MASK = ((1 << 21) - 1) << 105
LINE = re.compile(r"(\d+)(Y?)(?: w(\d))?(?: r(\d))?(?: b(\d+))?: (?:@(!?)P(\d|T) )?(.*)")


def put(word: int, field: Field, value: int) -> int:
    mask = (1 << field[1]) - 1
    return word & ~(mask << field[0]) | (value & mask) << field[0]


def split(text: str) -> tuple[str, list[Token]]:
    """An instruction's form, and the numbers that fill it."""
    text = " ".join(text.replace(".reuse", "").split())
    text = re.sub(r"(?<!c\[0x\d\])(\[[^\]+]*(?:\+UR\d+)?)\](?!\[)", r"\1+0x0]", text)
    tokens = [
        ("I", int(m[3], 16)) if m[3] else (m[1], SPECIAL[m[0]] if m[0] in SPECIAL else int(m[2]))
        for m in TOKEN.finditer(text)
    ]
    return TOKEN.sub(lambda m: m[1] or "I", text), tokens


def disassemble(*arguments: str) -> list[tuple[str, int]]:
    listing = subprocess.run(["nvdisasm", "-hex", *arguments], capture_output=True, text=True, check=True).stdout
    found = re.findall(r"/\*\w+\*/ +(?:@\S+ )?(.*?)\s*;\s*/\* 0x(\w+) \*/\s*/\* 0x(\w+)", listing)
    return [(re.sub(r"(`)\(.*|\s*\(\*.*", r"\1", text), int(high + low, 16)) for text, low, high in found]


class Assembler:
    def __init__(self, examples: list[tuple[str, int]]) -> None:
        self.examples: dict[str, dict[tuple[Token, ...], int]] = defaultdict(dict)
        for text, word in examples:
            form, tokens = split(text)
            self.examples[form].setdefault(tuple(tokens), word)
        self.layouts: dict[str, list[Field | None]] = {}
        self.encoded: dict[str, int] = {}

    def encode(self, text: str) -> int:
        form, tokens = split(text)
        examples = self.examples[form]
        if not examples:
            raise ValueError(f"no example of {form}")
        nearest = max(examples, key=lambda known: sum(a == b for a, b in zip(known, tokens, strict=True)))
        word = examples[nearest]
        for field, known, wanted in zip(self.layout(form), nearest, tokens, strict=True):
            if known != wanted:
                if not field:
                    raise ValueError(f"cannot place {wanted} in {text}")
                word = put(word, field, wanted[1])
        return word

    def layout(self, form: str) -> list[Field | None]:
        """For each number of a form, the first unclaimed field that holds it in every example."""
        if form not in self.layouts:
            examples = self.examples[form]
            layout = self.layouts[form] = []
            for position, (kind, _) in enumerate(next(iter(examples))):
                fitting = (
                    field
                    for field in FIELDS[kind]
                    if field not in layout
                    and all(put(bits, field, known[position][1]) == bits for known, bits in examples.items())
                )
                layout.append(next(fitting, None))
        return self.layouts[form]

    def assemble(self, line: str) -> int:
        """One line of a listing: "5Y w0 r1 b02: @!P0 BRA `-3`" (stall, yield, counters, waits; a relative target)."""
        match = LINE.fullmatch(line)
        if not match:
            raise ValueError(f"not a line of a listing: {line}")
        stall, yields, write, read, waits, inverted, guard, text = match.groups()
        text, _, target = text.partition("`")
        text += "`" * bool(target)
        if text not in self.encoded:
            self.encoded[text] = self.encode(text)
        word = self.encoded[text] & ~CONTROL_MASK
        word = put(word, (12, 4), 8 * bool(inverted) + int((guard or "T").replace("T", "7")))
        if target:
            offset = 4 * (int(target.rstrip("`")) - 1)  # in words, from the next instruction
            if text.startswith("BSSY"):
                word = put(word, (34, 30), offset)
            else:
                word = put(put(word, (16, 8), offset), (34, 48), offset >> 8)
        sources = text.split(", ")[1:]
        control = int(stall) | (not yields) << 4 | int(write or 7) << 5 | int(read or 7) << 8
        control |= sum(1 << 11 + int(counter) for counter in waits or "")
        control |= sum(1 << 17 + position for position, source in enumerate(sources) if ".reuse" in source)
        return word | control << 105

    def check(self, words: dict[str, int]) -> None:
        """Holds assembled lines against the disassembler, which also refuses illegal control bits."""
        wrong = []
        with tempfile.TemporaryDirectory() as folder:
            code = Path(folder, "code")
            code.write_bytes(b"".join(word.to_bytes(16, "little") for word in words.values()))
            for line, (read, _) in zip(words, disassemble("-b", "SM90a", str(code)), strict=True):
                meant = re.sub(r".*?: (@\S+ )?", "", line, count=1)
                if "`" not in meant and split(meant) != split(read):
                    wrong.append(f"{meant} was encoded as {read}")
        if wrong:
            raise ValueError("\n".join(wrong))
