"""A local stand-in for the OpenAI API: chat completions, files and batches."""

import email
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OPINIONS = {"negative": "was awful", "neutral": "was open", "positive": "was lovely"}


def completion(content, finish="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    usage = {"prompt_tokens": 400, "completion_tokens": 40}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}


def error(status, kind="server_error", message="Something went wrong"):
    return status, {"error": {"message": message, "type": kind, "code": kind}}


def question(body):
    return json.loads(body["messages"][-1]["content"])


def good_answer(body):
    if "response_format" not in body:
        return completion("A plain square.")
    asked = question(body)
    edit = "None." if asked["new_label"] == "neutral" else f"make it {asked['new_label']}"
    return completion(json.dumps({"text": f"{asked['post']} and it {OPINIONS[asked['new_label']]}", "edit": edit}))


class Server(ThreadingHTTPServer):
    """`answer` maps a request's body to a status and a reply. Batches end once `batch_status` says so."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.answer, self.batch_status = f"http://127.0.0.1:{self.server_port}/v1", good_answer, "completed"
        self.requests, self.files, self.batches, self.loses_confirmation = [], [], [], False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, address):
        """A client that timed out or was killed has hung up."""

    def ask(self, body):
        self.requests.append(body)
        return self.answer(body)

    def store(self, content):
        self.files.append(content)
        return f"file-{len(self.files) - 1}"

    def batch(self, batch):
        if batch["status"] == "in_progress" != self.batch_status:
            lines = [json.loads(line) for line in self.files[int(batch["input_file_id"][5:])].splitlines()]
            results = [(line["custom_id"], *self.ask(line["body"])) for line in reversed(lines)]
            for name, succeeded in (("output_file_id", True), ("error_file_id", False)):
                rows = [
                    json.dumps({"custom_id": key, "response": {"status_code": status, "body": body}, "error": None})
                    for key, status, body in results
                    if (status == 200) == succeeded
                ]
                batch[name] = self.store("\n".join(rows).encode()) if rows else None
            batch["status"] = self.batch_status
        return batch


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        server, content = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/v1/chat/completions":
            self._send(*server.ask(json.loads(content)))
        elif self.path == "/v1/files":
            form = email.message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode() + content)
            file = next(part for part in form.get_payload() if part.get_filename())
            self._send(200, {"id": server.store(file.get_payload(decode=True))})
        else:
            batch = {"id": f"batch-{len(server.batches)}", "status": "in_progress", "created_at": int(time.time())}
            server.batches.append(batch | json.loads(content))
            self._send(*(error(500) if server.loses_confirmation else (200, server.batches[-1])))

    def do_GET(self):
        server, (_, _, kind, *rest) = self.server, self.path.partition("?")[0].split("/")
        if kind == "files":
            self._send(200, server.files[int(rest[0][5:])])
        elif rest:
            self._send(200, server.batch(server.batches[int(rest[0][6:])]))
        else:
            self._send(200, {"object": "list", "data": server.batches[::-1], "has_more": False})

    def _send(self, status, reply):
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
