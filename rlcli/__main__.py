"""The `rlcli` command. Nothing slow is imported until Ctrl-C can be answered."""

import gc

from rlcli.cli.stopping import stop_at_once
from rlcli.stack import with_room_for_calls


@with_room_for_calls
def main() -> None:
    stop_at_once()
    # Imports make many objects and little garbage, so collections are made rare.
    gc.set_threshold(200_000)

    from rlcli.cli import app

    app.main()


if __name__ == "__main__":
    main()
