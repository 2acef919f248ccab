"""`recgraph serve` and `recgraph mcp`."""

import gc
from importlib.util import find_spec
from typing import Annotated

from typer import Option

from ..core.errors import RecgraphError
from .options import (
    DataOption,
    FallbackOption,
    IgdOption,
    ModelOption,
    SeedOption,
    SetOption,
    parse_igd_options,
    parse_method_options,
)
from .output import print_text

_REPEATABLE_HELP = "Repeatable; the first is the default. NAME=VALUE sets the name that callers use."
CacheOption = Annotated[bool, Option(help="Keep the model's replies, and use them again.")]


def serve(
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    host: Annotated[
        str,
        Option(help="Any but a loopback address needs RECGRAPH_TOKEN."),
    ] = "127.0.0.1",
    data: Annotated[
        list[str] | None,
        Option(help=f"A data set to offer. {_REPEATABLE_HELP} [default: RECGRAPH_DATA, or demo]"),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(help=f"A method to offer. {_REPEATABLE_HELP} [default: shield]"),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(help=f"A model to offer, or none. {_REPEATABLE_HELP} [default: RECGRAPH_MODEL, or a small local model]"),
    ] = None,
    fallback: FallbackOption = False,
    concurrency: Annotated[
        int | None,
        Option(
            min=1,
            help="Requests at a time. [default: 16 with a hosted model, 2 with a local one, or 1]",
        ),
    ] = None,
    queue: Annotated[int, Option(min=0, help="How many more may wait. The next gets 429.")] = 64,
    max_body: Annotated[
        int,
        Option(min=1, metavar="BYTES", help="A larger body gets 413."),
    ] = 2**21,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="URL", help="A web site whose pages may call the server, with a user key. Repeatable."),
    ] = None,
    allow_images: Annotated[
        list[str] | None,
        Option(metavar="HOST", help="A web site from which the page may load items' pictures. Repeatable."),
    ] = None,
    log_requests: Annotated[
        bool,
        Option("--log-requests", help="Log requests, for `recgraph train shield` to learn from with their events."),
    ] = False,
    log_days: Annotated[
        float | None,
        Option(metavar="DAYS", help="For how long a logged request is kept. [default: 30]"),
    ] = None,
    igd: IgdOption = None,
    method_options: SetOption = None,
    seed: SeedOption = 0,
    cache: CacheOption = True,
) -> None:
    """Serve recommendations, chat, memory, items and events over HTTP, with a web page."""
    require_extra("serve", "serve", "fastapi", "uvicorn", "jwt", "prometheus_client")
    from ..graphs.api.request_log import DEFAULT_KEEP_DAYS, check_keep_days
    from ..graphs.context import Context
    from ..serve.deployment import Deployment
    from ..serve.routes.base import Service
    from ..serve.server import Server, bind_socket, resolve_image_origins, resolve_origins, resolve_token

    token = resolve_token(host)
    origins = resolve_origins(allow_origin or (), token)
    image_origins = resolve_image_origins(allow_images or ())
    if log_days is not None:
        check_keep_days(log_days)
        if not log_requests:
            raise RecgraphError("--log-days says how long logged requests are kept. Add --log-requests.")
    elif log_requests:
        log_days = DEFAULT_KEEP_DAYS
    with bind_socket(host, port) as listener:
        context = Context(
            seed=seed,
            cache=cache,
            igd=parse_igd_options(igd),
            options=parse_method_options(method_options),
            fallback=fallback,
        )
        deployment = Deployment(context, data or (), method or (), model or ())
        deployment.warm_up(lambda message: print_text(message, err=True))
        service = Service(deployment, concurrency, queue, log_days, image_origins)
        server = Server(service, listener, token, max_body, origins)
        # All that was loaded stays, so no request need wait for the collector to go through it.
        gc.freeze()
        print_text(f"Serving on {server.url}")
        server.run_until_signalled()


def mcp(
    data: DataOption = None,
    model: ModelOption = None,
    fallback: FallbackOption = False,
    igd: IgdOption = None,
    method_options: SetOption = None,
    seed: SeedOption = 0,
    cache: CacheOption = True,
) -> None:
    """Offer the catalogue's tools and shield to an assistant, over MCP on standard input and output."""
    require_extra("mcp", "mcp", "mcp")
    import anyio

    from ..graphs.context import Context
    from ..serve.mcp_server import create_mcp_server, serve_stdio

    context = Context(
        data,
        model,
        seed,
        cache=cache,
        igd=parse_igd_options(igd),
        options=parse_method_options(method_options),
        fallback=fallback,
    )
    anyio.run(serve_stdio, create_mcp_server(context))


def require_extra(command: str, extra: str, *modules: str) -> None:
    """Raise `RecgraphError` unless the modules of a command's optional extra are installed."""
    missing = " and ".join(name for name in modules if not find_spec(name))
    if missing:
        raise RecgraphError(f"`recgraph {command}` needs {missing}. Run: pip install 'recgraph[{extra}]'")
