import typer

from earmark.cli import train

app = typer.Typer()
app.add_typer(train.app, name="train")


def main() -> None:
    app()
