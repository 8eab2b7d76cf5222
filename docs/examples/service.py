"""A small web service round a deployment: python service.py RUN STATE [PORT]

POST /events takes a JSON list of events. GET /recommend?node=ann gives that node's likeliest partners.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from driftsim.simulator import Deployment, DriftsimError


def server(live: Deployment, port: int = 8000) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            try:
                live.add(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            except (DriftsimError, ValueError) as error:
                self.answer(400, {"error": str(error)})
            else:
                # The events are on disk by now, so the sender may forget them.
                self.answer(200, {"window": live.window.index, "late": live.late})

        def do_GET(self) -> None:
            if nodes := parse_qs(urlsplit(self.path).query).get("node"):
                self.answer(200, live.recommend(nodes[0], k=5).to_dict("records"))
            else:
                self.answer(400, {"error": "ask for /recommend?node=ID"})

        def answer(self, status: int, content: object) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    with Deployment(sys.argv[1], lateness="2h", out=sys.argv[2]) as live:
        server(live, *map(int, sys.argv[3:])).serve_forever()
