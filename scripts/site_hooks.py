"""Hooks for MkDocs, which bring into the site the files outside docs/ that its pages link to.

So one link works both in the repository and on the site, where a public header becomes a page of
the C reference."""

import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File

ROOT = Path(__file__).parent.parent
OUTSIDE = "project/"
LINK = re.compile(r"(?<=\]\()[^)#:\s]+(?=[)#])")
COMMENT = r"/\*((?:[^*]|\*(?!/))*)\*/\n"
DECLARATION = (
    r"NCE_API [^;]*;|typedef [^;{]*(?:\{[^}]*\}[^;]*)?;|#define NCE_(?!API|\w+_H\b)(?:.*\\\n)*.*"
)


def target_of(link: str, path: str) -> str:
    """Both `path` and the result start at the repository's root."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), link))


def page_of(path: str) -> str:
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return OUTSIDE + path.removesuffix(".md") + ".md"


def name_of(declaration: str) -> str:
    names = re.findall(r"\b(?:nce|NCE)_\w+(?=[()]|;$)|(?<=#define )\w+", declaration)
    return str(names[0])


def prose_of(comment: str, homes: dict[str, str], header: str) -> str:
    """Turns a comment into Markdown, in which each public name links to its declaration."""

    def marked(match: re.Match[str]) -> str:
        word = match[0]
        if word.startswith("`"):
            return word
        if word.startswith("docs/") and (ROOT / word).is_file():
            return f"[{word}]({posixpath.relpath(word, posixpath.dirname(header))})"
        return f"[`{word}`]({homes[word]}#{word.lower()})" if word in homes else f"`{word}`"

    text = re.sub(r"(?m)^ ?\* ?", "", comment).strip()
    text = re.sub(r"`[^`]*`|docs/[\w/-]+\.md|\b(?:nce|NCE)_\w+", marked, text)
    text = re.sub(r"(?m)^@param (\w+)", r"- `\1`:", text)
    return re.sub(r"(?m)^@return", "\n**Returns:**", text)


def reference_of(header: str) -> str:
    homes = {
        name_of(declaration): path.name
        for path in ROOT.glob("include/nce/*.h")
        for declaration in re.findall(f"(?m)^(?:{DECLARATION})", path.read_text("utf8"))
    }
    text = (ROOT / header).read_text("utf8")
    parts = [f"# {posixpath.basename(header)}"]
    if opening := re.match(COMMENT, text):
        parts.append(prose_of(opening[1], homes, header))
    for comment, declaration in re.findall(f"(?m)^(?:{COMMENT})?({DECLARATION})", text):
        code = declaration.removeprefix("NCE_API ")
        if code != declaration:
            code = code.replace("\n" + " " * len("NCE_API "), "\n")
        parts += [f"## {name_of(declaration)}", f"```c\n{code}\n```"]
        parts.append(prose_of(comment, homes, header))
    return "\n\n".join(parts)


def markdown_of(path: str) -> str:
    if path.startswith("include/"):
        return reference_of(path)
    text = (ROOT / path).read_text("utf8")
    return text if path.endswith(".md") else f"# {path}\n\n```{Path(path).suffix[1:]}\n{text}```\n"


def with_site_links(markdown: str, path: str, pending: list[str]) -> str:
    """Adds to `pending` the files outside docs/. A dead link stays, for MkDocs to report."""

    def moved(match: re.Match[str]) -> str:
        target = target_of(match[0], path)
        if target.startswith("../") or not (ROOT / target).is_file():
            return match[0]
        if not target.startswith("docs/"):
            pending.append(target)
        return posixpath.relpath(page_of(target), posixpath.dirname(page_of(path)) or ".")

    return LINK.sub(moved, markdown)


def on_files(files: Any, config: Any) -> None:
    pending: list[str] = []
    for page in files.documentation_pages():
        with_site_links(page.content_string, f"docs/{page.src_uri}", pending)
    while pending:
        path = pending.pop()
        if not files.get_file_from_path(page_of(path)):
            content = with_site_links(markdown_of(path), path, pending)
            files.append(File.generated(config, page_of(path), content=content))


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    uri = page.file.src_uri
    return markdown if uri.startswith(OUTSIDE) else with_site_links(markdown, f"docs/{uri}", [])
