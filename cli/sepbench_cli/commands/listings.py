"""`sepbench methods`, `suites` and `runs`."""

from typing import Annotated

from typer import Argument

from sepbench_cli import options
from sepbench_cli.connect import open_client, open_results


def methods(
    name: Annotated[str | None, Argument(metavar="[METHOD]", help="Show this method's parameters.")] = None,
    output_format: options.Format = options.OutputFormat.TABLE,
    server: options.Server = None,
) -> None:
    """List the methods, or one method's parameters."""
    from sepbench.errors import InputError, unknown_name
    from sepbench.rpc.schemas import parameter_of
    from sepbench.tables import Table, render

    if server:
        with open_client(None, server) as client:
            infos = client.methods()
    else:
        from sepbench_orchestrator.planning import anchor_infos
        from sepbench_services.worker.catalogue import Catalogue
        from sepbench_services.worker.host import Limits

        infos = [*Catalogue(Limits()).refresh(), *anchor_infos()]
    if name is None:
        rows = [
            (info.name, info.task, f"UNAVAILABLE: {info.problem}" if info.problem else info.summary)
            for info in infos
        ]
        table = Table(
            ("name", "task", "summary"), rows, ["`sepbench methods NAME` shows a method's parameters."]
        )
    elif info := next((each for each in infos if each.name == name), None):
        if info.problem:
            raise InputError(info.problem)
        parameters = [
            (each.name, str(each.default).lower(), each.expected, each.help)
            for each in map(parameter_of, info.parameters)
        ]
        table = Table(("parameter", "default", "values", "meaning"), parameters, [info.summary])
    else:
        raise unknown_name("method", name, {info.name for info in infos})
    print(render(table, output_format))


def suites(
    output_format: options.Format = options.OutputFormat.TABLE,
    store: options.Store = None,
    server: options.Server = None,
) -> None:
    """List the built-in suites, and those that have been stored."""
    from sepbench.suites.loading import builtin_suites
    from sepbench.tables import Table, render
    from sepbench_services.store.database import store_folder

    rows = {name: (name, "built in", description) for name, description in builtin_suites().items()}
    if server or store or store_folder(None).exists():
        with open_results(store, server) as results:
            for suite in results.suites():
                rows.setdefault(
                    suite.name, (suite.name, "hidden" if suite.hidden else "stored", suite.description)
                )
    print(render(Table(("name", "kind", "description"), list(rows.values())), output_format))


def runs(
    output_format: options.Format = options.OutputFormat.TABLE,
    store: options.Store = None,
    server: options.Server = None,
) -> None:
    """List the latest runs and their progress."""
    from sepbench.tables import Table, render

    columns = ("id", "suite", "owner", "state", "done", "total", "failed", "created", "message")
    with open_results(store, server) as results:
        rows = [[getattr(run, column) for column in columns] for run in results.runs()]
    print(render(Table(columns, rows), output_format))
