"""The document from which Google's client libraries build their methods."""

from typing import Any

_NAME, _VERSION = "commentanalyzer", "v1alpha1"
_METHODS = {"analyze": "AnalyzeComment", "suggestscore": "SuggestCommentScore"}


def document(root_url: str) -> dict[str, Any]:
    methods = {
        method: {
            "id": f"{_NAME}.comments.{method}",
            "path": f"{_VERSION}/comments:{method}",
            "httpMethod": "POST",
            "parameters": {},
            "parameterOrder": [],
            "request": {"$ref": f"{message}Request"},
            "response": {"$ref": f"{message}Response"},
        }
        for method, message in _METHODS.items()
    }
    messages = [message + kind for message in _METHODS.values() for kind in ("Request", "Response")]
    return {
        "kind": "discovery#restDescription",
        "discoveryVersion": "v1",
        "id": f"{_NAME}:{_VERSION}",
        "name": _NAME,
        "version": _VERSION,
        "title": "Replaydesk",
        "protocol": "rest",
        "rootUrl": root_url,
        "baseUrl": root_url,
        "servicePath": "",
        "parameters": {"key": {"type": "string", "location": "query"}},
        "resources": {"comments": {"methods": methods}},
        "schemas": {name: {"id": name, "type": "object", "properties": {}} for name in messages},
    }
