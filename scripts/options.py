"""Prints the manual's page of options, from the table in include/nce/options.h."""

import re
from pathlib import Path

HEADER = (Path(__file__).parents[1] / "include/nce/options.h").read_text("utf8")
TABLES = {
    "fit": ["FIT", "INFERENCE", "COMPARE"],
    "points": ["PATTERN", "POINTS", "INFERENCE"],
    "compare": ["COMPARE"],
    "cluster": ["CLUSTER"],
    "states": ["STATES_CLUSTERING", "STATES"],
    "images": ["IMAGES"],
}
OPENING = """# Options

These are the settings of each task. The command writes one as `--sampling-weights w`, Python and R
as `sampling_weights="w"`, and C as `nce_set_option(context, options, "sampling_weights", "w")`.
Each command's own page lists the options that name files.

A list has commas between its parts, or semicolons for `--linear`, `--vector` and `--test`.
Repeating such an option adds to the list. In Python and R a list may also be a sequence or a
mapping, and a range such as `1..6` is `range(1, 7)` or `1:6`.
"""


def rows(table: str) -> list[tuple[str, ...]]:
    text = HEADER.split(f"#define NCE_{table}_OPTIONS(X)")[1].split("\n\n")[0]
    return re.findall(r'X\((\w+), (\w+), "(.*?)", ".*?", "(.*?)", "(.*)"\)', text)


def line(name: str, kind: str, initial: str, example: str, meaning: str) -> str:
    word = "-k" if name == "k" else "--" + name.replace("_", "-")
    if kind == "FLAG" and initial == "yes":
        return f"| `--no-{word[2:]}`, or `{name}=False` | | do not {meaning} |"
    default = f"`{initial}`" if initial and kind != "FLAG" else ""
    example = example.replace("|", "` or `")
    return f"| `{word} {example}".rstrip() + f"` | {default} | {meaning} |".replace("*", r"\*")


if __name__ == "__main__":
    print(OPENING, end="")
    for task, tables in TABLES.items():
        print(f"\n## nce {task}\n\n| option | default | meaning |\n| --- | --- | --- |")
        print(*(line(*row) for table in tables for row in rows(table)), sep="\n")
