"""A recommender behind HTTP, in the protocol that `recgraph audit` speaks. Put your own in `recommend`.

python examples/server.py --data demo --port 8000
recgraph audit --recommender http://127.0.0.1:8000 --data demo --target genres=Horror
"""

import argparse
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from recgraph.graphs import Context, itemknn


def recommend(history: list[str], shown: list[str], k: int, data: str) -> list[str]:
    """Return the ids of the k best items for a user who liked `history`, leaving out `shown`."""
    answer = itemknn.invoke({"liked": history, "exclude": shown, "k": k}, context=Context(data=data))
    return [item["id"] for item in answer["items"]]


def make_server(data: str, port: int) -> ThreadingHTTPServer:
    """Return a loopback server that answers a POST of `history`, `shown` and `k` with `items`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            items = recommend(request["history"], request["shown"], request["k"], data)
            body = json.dumps({"items": items}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default="demo")
    parser.add_argument("--port", type=int, default=8000)
    args = parser.parse_args()
    make_server(args.data, args.port).serve_forever()


if __name__ == "__main__":
    main()
