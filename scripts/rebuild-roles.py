#!/usr/bin/env python3
"""Rebuilds crates/core/src/roles/predefined.txt from Google's IAM API.

It uses gcloud's login. With a folder as its argument, it reads one JSON file for each role from
there instead, as `gcloud iam roles describe --format=json` prints them.
"""

import json
import subprocess
import sys
import urllib.parse
import urllib.request
from pathlib import Path
from typing import Any

TABLE = Path(__file__).parent.parent / "crates/core/src/roles/predefined.txt"

Roles = dict[str, frozenset[str]]


def from_google() -> list[dict[str, Any]]:
    command = ["gcloud", "auth", "print-access-token"]
    token = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    roles: list[dict[str, Any]] = []
    query = {"view": "FULL", "pageSize": "1000"}
    while True:
        request = urllib.request.Request(
            f"https://iam.googleapis.com/v1/roles?{urllib.parse.urlencode(query)}",
            headers={"Authorization": f"Bearer {token.strip()}"},
        )
        with urllib.request.urlopen(request, timeout=60) as reply:
            page = json.load(reply)
        roles += page["roles"]
        if not page.get("nextPageToken"):
            return roles
        query["pageToken"] = page["nextPageToken"]


def including(name: str, roles: Roles) -> list[str]:
    """The roles that hold all that this one does, but for those of service agents."""
    return [
        other
        for other in roles
        if other != name
        and "serviceagent" not in other.lower()
        and roles[name] <= roles[other]
    ]


def main() -> None:
    if len(sys.argv) > 1:
        described = [
            json.loads(f.read_text()) for f in Path(sys.argv[1]).glob("*.json")
        ]
    else:
        described = from_google()
    # A role that comes without its permissions stays unknown.
    roles: Roles = {
        role["name"].removeprefix("roles/"): frozenset(role["includedPermissions"])
        for role in sorted(described, key=lambda role: role["name"])
        if role.get("includedPermissions")
    }
    head = TABLE.read_text().split("\n\n")[:2]
    tracked = head[1].splitlines()
    wider = {name: including(name, roles) for name in roles}
    rows = []
    for name, held in roles.items():
        numbers = [
            str(at) for at, permission in enumerate(tracked) if permission in held
        ]
        nearest = [
            other
            for other in wider[name]
            if not any(held < roles[mid] < roles[other] for mid in wider[name])
        ]
        rows.append(f"{name}|{' '.join(numbers)}|{' '.join(nearest)}".rstrip("|"))
    TABLE.write_text("\n\n".join([*head, "\n".join(rows)]) + "\n")


if __name__ == "__main__":
    main()
