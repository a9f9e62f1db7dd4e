"""MkDocs hooks: the README as home page, linked source files as pages, and equations as MathML."""

import html
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[1]
SOURCE_LINK = re.compile(r"\]\(\.\./([\w/]+\.py)\)")
EQUATION = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_files(files, config):
    home = re.sub(r"\]\((?!docs/|http|#)", "](../", (ROOT / "README.md").read_text())
    files.append(File.generated(config, "index.md", content=home.replace("](docs/", "](")))
    pages = [file.content_string for file in files.documentation_pages()]
    for path in sorted({path for page in pages for path in SOURCE_LINK.findall(page)}):
        page = f"# {path}\n\n````python\n{(ROOT / path).read_text()}````\n"
        files.append(
            File.generated(
                config, f"source/{path}.md", content=page, inclusion=InclusionLevel.NOT_IN_NAV
            )
        )
    return files


def on_page_markdown(markdown, **_):
    return SOURCE_LINK.sub(r"](source/\1.md)", markdown)


def on_page_content(content, **_):
    def mathml(match):
        latex = html.unescape(match[2])
        return f"<p>{convert(latex, display='block')}</p>" if match[1] == "div" else convert(latex)

    return EQUATION.sub(mathml, content)
