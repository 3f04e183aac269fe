"""An in-memory mock of the Hugging Face Hub endpoints that uploads and downloads use."""

import base64
import hashlib
import json
import os
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from pathspec import GitIgnoreSpec

from tests.support.helpers import run_python

REPOSITORY = r"(?P<name>[^/]+/[^/]+)"


class MockHubHandler(BaseHTTPRequestHandler):
    def route_request(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for path_fragment, (status, message) in self.server.errors_by_path.items():
            if path_fragment in self.path:
                return self.send_reply({"error": message}, status)
        for pattern, handler in self.ROUTES.items():
            if match := re.fullmatch(pattern, unquote(urlsplit(self.path).path)):
                parameters = match.groupdict()
                if "name" in parameters and parameters["name"] not in self.server.commits:
                    return self.send_reply({}, 404, {"X-Error-Code": "RepoNotFound"})
                if "revision" in parameters:
                    commits = self.server.commits[parameters["name"]]
                    parameters["revision"] = (
                        [*commits][-1]
                        if parameters["revision"] == "main"
                        else parameters["revision"]
                    )
                    if parameters["revision"] not in commits:
                        return self.send_reply({}, 404, {"X-Error-Code": "RevisionNotFound"})
                    self.files = commits[parameters["revision"]]
                return handler(self, **parameters)
        return self.send_reply({}, 404)

    do_GET = do_HEAD = do_POST = do_PUT = route_request

    def log_message(self, *arguments):
        pass

    def send_reply(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for key, value in ({"Content-Length": len(content)} | (headers or {})).items():
            self.send_header(key, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def create_repository(self):
        request = json.loads(self.body)
        name = f"{request['organization']}/{request['name']}"
        self.server.settings.setdefault(name, request)
        self.server.commits.setdefault(name, {"0" * 40: {}})
        self.send_reply(
            {"url": f"{self.server.address}/{'spaces/' * (request.get('type') == 'space')}{name}"}
        )

    def update_settings(self, name):
        self.server.settings[name] |= json.loads(self.body)
        self.send_reply({})

    def select_upload_modes(self, name, revision):
        request = json.loads(self.body)
        files = request["files"]
        # The Hub, not the client, applies the .gitignore of an upload.
        ignore_rules = GitIgnoreSpec.from_lines(request.get("gitIgnore", "").splitlines())
        modes = (
            "lfs" if b"\0" in base64.b64decode(file["sample"]) else "regular" for file in files
        )
        self.send_reply(
            {
                "files": [
                    {
                        "path": file["path"],
                        "uploadMode": mode,
                        "shouldIgnore": ignore_rules.match_file(file["path"]),
                    }
                    for file, mode in zip(files, modes, strict=True)
                ]
            }
        )

    def create_lfs_batch(self, name):
        objects = json.loads(self.body)["objects"]
        self.send_reply(
            {
                "objects": [
                    lfs_object
                    | {
                        "actions": {
                            "upload": {"href": f"{self.server.address}/lfs/{lfs_object['oid']}"}
                        }
                    }
                    for lfs_object in objects
                ]
            }
        )

    def store_lfs_object(self, oid):
        self.server.lfs_objects[oid] = self.body
        self.send_reply({})

    def create_commit(self, name, revision):
        files = dict(self.files)
        for entry in map(json.loads, self.body.splitlines()):
            value = entry["value"]
            if entry["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif entry["key"] == "lfsFile":
                files[value["path"]] = self.server.lfs_objects[value["oid"]]
            elif entry["key"] == "deletedFile":
                del files[value["path"]]
        commit = hashlib.sha1(revision.encode() + self.body).hexdigest()
        self.server.commits[name][commit] = files
        self.send_reply(
            {"commitOid": commit, "commitUrl": f"{self.server.address}/{name}/commit/{commit}"}
        )

    def send_repository_info(self, name, revision):
        files = [{"rfilename": path} for path in self.files]
        private = self.server.settings[name].get("visibility") == "private"
        self.send_reply({"id": name, "sha": revision, "siblings": files, "private": private})

    def list_files(self, name, revision):
        self.send_reply(
            [
                {
                    "type": "file",
                    "path": path,
                    "size": len(content),
                    "oid": hashlib.sha1(content).hexdigest(),
                }
                for path, content in self.files.items()
            ]
        )

    def send_file(self, name, revision, path):
        if path not in self.files:
            return self.send_reply({}, 404, {"X-Error-Code": "EntryNotFound"})
        etag = hashlib.sha1(self.files[path]).hexdigest()
        return self.send_reply(
            self.files[path], headers={"X-Repo-Commit": revision, "ETag": f'"{etag}"'}
        )

    ROUTES = {
        "/api/repos/create": create_repository,
        rf"/api/\w+/{REPOSITORY}/settings": update_settings,
        "/api/validate-yaml": lambda self: self.send_reply({}),
        rf"/api/\w+/{REPOSITORY}/preupload/(?P<revision>\w+)": select_upload_modes,
        rf"(?:/spaces)?/{REPOSITORY}\.git/info/lfs/objects/batch": create_lfs_batch,
        r"/lfs/(?P<oid>\w+)": store_lfs_object,
        rf"/api/\w+/{REPOSITORY}/commit/(?P<revision>\w+)": create_commit,
        rf"/api/\w+/{REPOSITORY}/revision/(?P<revision>\w+)": send_repository_info,
        rf"/api/\w+/{REPOSITORY}": lambda self, name: self.redirect_to_main(name),
        rf"/api/\w+/{REPOSITORY}/tree/(?P<revision>\w+)/?": list_files,
        rf"/{REPOSITORY}/resolve/(?P<revision>\w+)/(?P<path>.+)": send_file,
    }

    def redirect_to_main(self, name):
        self.path += "/revision/main"
        self.route_request()


@contextmanager
def serve_mock_hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler) as server:
        server.address = f"http://127.0.0.1:{server.server_port}"
        server.commits, server.settings, server.lfs_objects = {}, {}, {}
        server.errors_by_path = {}  # (status, message), by path fragment.
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def serve_hub_for_cli(directory):
    """Serve a mock Hub whose `run_cli` runs the command line against it, in `directory`."""
    with serve_mock_hub() as server:
        server.environment = {
            "HF_ENDPOINT": server.address,
            "HF_HOME": str(directory / "home"),
            "HF_HUB_CACHE": str(directory / "cache"),
            "HF_TOKEN": "mock-token",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        }
        server.run_cli = lambda *arguments: run_python(
            "-m", "saliency_app", *arguments, cwd=directory, env=os.environ | server.environment
        )
        yield server
