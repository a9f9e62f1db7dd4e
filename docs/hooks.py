"""MkDocs hooks: the README, changelog, source, lessons and playgrounds as pages, and MathML."""

import html
import re
import runpy
from pathlib import Path

from latex2mathml.converter import convert
from lesson_pages import lesson_files
from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[1]
SOURCE_LINK = re.compile(r"\]\(\.\./([\w/]+\.py)\)")
LESSON_LINK = re.compile(r"\]\(\.\./examples/(lesson_\w+)\.py\)")
LESSONS = sorted(ROOT.glob("examples/lesson_*.py"), key=lambda path: int(path.stem.split("_")[1]))
PLAYGROUND = re.compile(r"<!-- playground: (\w+) -->")
#: A source file holds the words of its warnings too, and would outrank their explanations.
NOT_SEARCHED = "---\nsearch:\n  exclude: true\n---\n\n"
EQUATION = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_config(config):
    (course,) = (entry["The course"] for entry in config.nav if "The course" in entry)
    (section,) = (entry for entry in course if "Lessons" in entry)
    section["Lessons"] = [f"lessons/{script.stem}.md" for script in LESSONS]


def on_files(files, config):
    for script in LESSONS:
        for name, content in lesson_files(script).items():
            files.append(File.generated(config, f"lessons/{name}", content=content))
    for build in runpy.run_path(str(ROOT / "examples/playgrounds.py"))["PLAYGROUNDS"]:
        path = f"playgrounds/{build.__name__}.html"
        files.append(File.generated(config, path, content=build().html))
    for source, page in {"README.md": "index.md", "CHANGELOG.md": "CHANGELOG.md"}.items():
        text = re.sub(r"\]\((?!docs/|http|#|CHANGELOG)", "](../", (ROOT / source).read_text())
        files.append(File.generated(config, page, content=text.replace("](docs/", "](")))
    pages = [LESSON_LINK.sub("", file.content_string) for file in files.documentation_pages()]
    for path in sorted({path for page in pages for path in SOURCE_LINK.findall(page)}):
        page = f"{NOT_SEARCHED}# {path}\n\n````python\n{(ROOT / path).read_text()}````\n"
        files.append(
            File.generated(
                config, f"source/{path}.md", content=page, inclusion=InclusionLevel.NOT_IN_NAV
            )
        )
    return files


def on_page_markdown(markdown, **_):
    frame = (
        r'<iframe src="playgrounds/\1.html" title="Playground: \1" loading="lazy" '
        r'style="width: 100%; height: 900px; max-height: 85vh; border: 0"></iframe>'
        "\n\n[Open it on its own](playgrounds/\\1.html)"
    )
    markdown = LESSON_LINK.sub(r"](lessons/\1.md)", PLAYGROUND.sub(frame, markdown))
    return SOURCE_LINK.sub(r"](source/\1.md)", markdown)


def on_page_content(content, **_):
    def mathml(match):
        latex = html.unescape(match[2])
        return f"<p>{convert(latex, display='block')}</p>" if match[1] == "div" else convert(latex)

    return EQUATION.sub(mathml, content)
