"""The `topicdesk` command. Each command imports what it needs, so that `--help` answers at once."""

import typer

from app.cli import models, serving, training

main = typer.Typer(
    help="Topic modelling for newsrooms. All but the first three commands talk to the service at TOPICDESK_URL.",
    epilog="Exit codes: 0 done, 1 refused or failed, 2 bad usage, 3 no service, 4 not found, 130 interrupted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (serving.commands, training.commands, models.commands):
    main.add_typer(commands)
