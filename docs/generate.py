"""Make the docs' tables and figures from the code: python docs/generate.py [PAGE …]"""

import inspect
import re
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from epicycle import analysis, scenarios
from epicycle.agents import learners
from epicycle.agents.capabilities import UsesRates
from epicycle.agents.catalogue import policies
from epicycle.agents.policy import MixedChoice
from epicycle.analysis.data.map import Map
from epicycle.analysis.data.own_columns import OwnColumnsImporter
from epicycle.analysis.data.people import COLUMNS
from epicycle.analysis.task_analysis import task_analysis
from epicycle.cli.app import app, main
from epicycle.environments import tasks
from epicycle.environments.conditioning.responses import OutcomeChoice
from epicycle.environments.responses import Rating, YesOrNo
from epicycle.environments.support.protocols import provides
from epicycle.scenarios.listing import described, keys
from epicycle.scenarios.spec.role_spec import Traits
from epicycle.scenarios.spec.scenario import Contrast, Group, Scenario, Search, Timing
from epicycle.scenarios.spec.study import Study

DOCS = Path(__file__).resolve().parent
BLOCK = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.S)


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    cells = ([str(cell).replace("|", "\\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def code(text):
    return f"`{text}`" if text and text not in ("required", "the task's") else text


def key_table(model):
    rows = [(code(name), code(default), meaning) for name, default, _, meaning in keys(model)]
    return table(["Key", "Default", "Meaning"], rows)


def settings_table(settings, defaults=None):
    rows = [
        (code(name), code(default), allowed, " to ".join(f"{end:g}" for end in bounds), meaning)
        for name, default, allowed, meaning in described(settings, defaults)
        for bounds in [getattr(settings[name], "fit", None) or ()]
    ]
    return table(["Parameter", "Default", "Allowed", "Fitted", "Meaning"], rows) if rows else ""


def parameters():
    common = {
        "Every subject": Traits.settings(),
        "A leader who chooses": MixedChoice.settings(),
        "Answers in the lights and the aliens": YesOrNo.settings(),
        "Ratings": Rating.settings(),
        "A choice among outcomes": OutcomeChoice.settings(),
        "Cues with places from 0 to 1": tasks()["conditioning"](
            designs={"any": ["A+/B-"]}, places={"A": 0, "B": 1}
        ).subject_settings,
    }
    common |= {
        f"Beliefs about the {kind}": task.rules_type.rates
        for kind, task in tasks().items()
        if task.rules_type.rates
    }
    parts = ["## Shared\n"]
    parts += [f"### {name}\n\n{settings_table(settings)}" for name, settings in common.items()]
    listed = scenarios.catalogue()
    for kind, heading, classes in [
        ("model", "Models", learners()),
        ("policy", "Policies", policies()),
    ]:
        parts.append(f"## {heading}\n")
        for _, name, served, summary in listed.filter(kind=kind).rows():
            own = classes[name]
            facts = [summary, (f"Source: {own.citation}." if own.citation else "")]
            if kind == "model":
                defaults = "".join(f", `{key}` {value}" for key, value in own.defaults.items())
                chooses = f"By default: policy `{own.policy}`{defaults}."
                facts += [f"For: {served}.", (chooses if "lights" in served else "")]
                facts.append("It takes the beliefs above." if provides(own, UsesRates) else "")
            text = " ".join(filter(None, facts))
            parts.append(
                f"### {name}\n\n{text}\n\n{settings_table(own.settings())}".rstrip() + "\n"
            )
    return "\n".join(parts)


def commands():
    parts = []
    for name in (name for name in app if not name.startswith("-")):
        arguments = app[name].assemble_argument_collection(parse_docstring=True)
        rows = [(code(a.names[0]), " ".join((a.parameter.help or "").split())) for a in arguments]
        summary = inspect.getdoc(app[name].default_command).partition("\n")[0]
        parts.append(f"## {name}\n\n{summary}\n\n{table(['Argument', 'Meaning'], rows)}")
    return "\n".join(parts)


def python():
    parts = []
    for module in (scenarios, analysis):
        parts.append(f"## {module.__name__}\n")
        for name in module.__all__:
            if inspect.isfunction(function := getattr(module, name)):
                signature = inspect.signature(function)
                bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
                plain = signature.replace(parameters=bare, return_annotation=signature.empty)
                parts.append(f"### {name}\n\n`{name}{plain}`\n\n{inspect.getdoc(function)}\n")
    return "\n".join(parts)


def columns():
    owners = {"Every task": COLUMNS}
    for kind, task in tasks().items():
        owners[kind.capitalize()] = task_analysis(task).importer().columns
    owners["Your own task"] = OwnColumnsImporter.columns
    rows = [
        (owner, code(name), text) for owner, own in owners.items() for name, text in own.items()
    ]
    return table(["For", "Column", "Holds"], rows)


def ledger():
    parts = []
    for row in analysis.replicate().iter_rows(named=True):
        checks = zip(row["check"], row["expected"], row["measured"], row["passed"], strict=True)
        rows = [
            (what, hope, f"{value:z.4g}", "yes" if ok else "**no**")
            for what, hope, value, ok in checks
        ]
        parts.append(
            f"### {row['claim']}: {row['verdict']}\n\n{row['statement']} "
            f"({row['source']}; scenario `{row['scenario']}`)\n\n"
            + table(["Check", "Expected", "Measured", "Passes"], rows)
        )
    return "\n".join(parts)


def bundled():
    rows = scenarios.catalogue().filter(kind="scenario").rows()
    return table(["Name", "Task", "Asks"], [(code(name), *rest) for _, name, *rest in rows])


TABLES = {
    "scenario": lambda: key_table(Scenario),
    "group": lambda: key_table(Group),
    "timing": lambda: key_table(Timing),
    "contrast": lambda: key_table(Contrast),
    "study": lambda: key_table(Study),
    "search": lambda: key_table(Search),
    "map": lambda: key_table(Map),
    **{f"task {kind}": lambda task=task: key_table(task) for kind, task in tasks().items()},
    **{make.__name__: make for make in (parameters, commands, python, columns, ledger, bundled)},
}


def filled(text, leave=()):
    def block(match):
        return match[0] if match[2] in leave else match[1] + TABLES[match[2]]() + match[3]

    return BLOCK.sub(block, text)


def draw(page):
    """Run a page's examples at full size, and keep the figures that it shows."""
    from examples import pictures, run_examples

    if shown := pictures(page):
        with TemporaryDirectory() as folder, chdir(folder):
            run_examples(page, main)
            for name, figure in shown.items():
                # Its date would make every copy differ from the last.
                text = re.sub(r"<dc:date>.*</dc:date>", "", figure.read_text("utf-8"))
                (DOCS / "figures" / name).write_text(text, "utf-8")


if __name__ == "__main__":
    (DOCS / "figures").mkdir(exist_ok=True)
    named = [Path(name).resolve() for name in sys.argv[1:]]
    for page in named or [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        page.write_text(filled(page.read_text("utf-8")), "utf-8")
        draw(page)
    if not named:
        import nbformat
        from examples import run_notebook
        from pictures import draw_pictures
        from screenshots import draw_game

        draw_pictures()
        draw_game()
        with TemporaryDirectory() as folder:
            nbformat.write(run_notebook(DOCS / "study.ipynb", folder), DOCS / "study.ipynb")
