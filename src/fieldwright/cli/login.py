"""`fieldwright login`: the one visit to a consent page that the authorization code grant needs."""

from __future__ import annotations

from typing import Annotated

import typer

from fieldwright.cli import flags


def login(
    file: flags.File,
    connector: Annotated[str, typer.Argument(help="A connector whose auth has grant: authorization_code.")],
    env: flags.Env = None,
    paste: Annotated[bool, typer.Option(help="Ask for the address that the browser ends at, as over SSH.")] = False,
) -> None:
    """Log in to an OAuth 2 provider in the browser, and store the refresh token, encrypted."""
    import fieldwright
    from fieldwright.connectors.http.consent import log_in

    def ask() -> str:
        return str(typer.prompt("Paste the address that the browser ends at", hide_input=True, err=True))

    with fieldwright.load(file, env=env).connect(connector) as connected:
        log_in(connected, lambda text: typer.echo(text, err=True), ask, paste=paste)
