"""The entry point, and the one place where errors become exit codes."""

import sys

from earmark.cli import admin, classifiers, evaluate, recognise, speakers, train
from earmark.cli.options import group
from earmark.cli.output import complain
from earmark.errors import EarmarkError

app = group("Who is speaking, and what a clip sounds like.")
for module in (admin, recognise, speakers, classifiers):
    app.add_typer(module.app)
app.add_typer(train.app, name="train")
app.add_typer(evaluate.app, name="evaluate")


def main() -> None:
    try:
        app(prog_name="earmark")
    except (EarmarkError, OSError) as error:
        complain(f"earmark: {error}")
        sys.exit(1)
