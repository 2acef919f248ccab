"""`recgraph keys`: makes, lists and revokes the keys that `recgraph serve` accepts."""

from typing import Annotated

from typer import Argument, Option, Typer

from ..core.errors import RecgraphError
from .options import JsonOption
from .output import print_json, print_text
from .serve import require_extra

app = Typer(help="Keys for one data set, or for one of its users.", no_args_is_help=True)
_DATA_HELP = "The data set: its name or its folder."


@app.callback()
def check_libraries() -> None:
    require_extra("keys", "serve", "jwt")


@app.command()
def create(
    data: Annotated[str, Option(help=_DATA_HELP)],
    user: Annotated[str | None, Option(help="Make a key for this user alone, which a browser may hold.")] = None,
    expires_in: Annotated[
        float | None,
        Option(metavar="SECONDS", help="[default: 3600 for a user key, and no limit for a data key]"),
    ] = None,
    label: Annotated[str, Option(help="What `keys list` shows of a data key.")] = "",
    as_json: JsonOption = False,
) -> None:
    """Make a key, and print it. It needs the servers' RECGRAPH_TOKEN."""
    from ..serve.keys import create_key

    key = create_key(data, user, expires_in, label)
    if as_json:
        print_json(key)
        return
    print(key["key"])  # on one line, however long
    name = f"The data key {key['id']}" if key["id"] else "This user key"
    print_text(f"{name} works until {key['expires'] or 'it is revoked'}. It can't be shown again.", err=True)


@app.command("list")
def list_(data: Annotated[str | None, Option(help=_DATA_HELP)] = None, as_json: JsonOption = False) -> None:
    """List the data keys. User keys are not stored."""
    from ..serve.keys import list_keys

    records = list_keys(data)
    if as_json:
        print_json(records)
        return
    if not records:
        print_text("There is no data key. Make one with `recgraph keys create --data NAME`.")
    for record in records:
        expires = record["expires"] or "never"
        print_text(f"{record['id']}  {record['data']}  made {record['created']}  expires {expires}  {record['label']}")


@app.command()
def revoke(
    key_id: Annotated[str | None, Argument(metavar="[ID]", help="A data key's id.")] = None,
    data: Annotated[str | None, Option(help=_DATA_HELP)] = None,
    user: Annotated[str | None, Option(help="End this user's keys.")] = None,
    all_users: Annotated[bool, Option("--all-users", help="End the keys of all the data set's users.")] = False,
    as_json: JsonOption = False,
) -> None:
    """End a data key and the user keys that it issued, or users' keys. It counts at once on every server."""
    from ..serve.keys import revoke_key, revoke_user_keys

    if key_id is not None and data is None and user is None and not all_users:
        revoke_key(key_id)
    elif key_id is None and data is not None and all_users != (user is not None):
        revoke_user_keys(data, user)
    else:
        raise RecgraphError("Give a data key's ID alone, or --data with either --user or --all-users.")
    if as_json:
        print_json({"revoked": True})
    else:
        print_text("Revoked.")
