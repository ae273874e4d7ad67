"""The Paddle release that Oarlock stands in for. Oarlock's own version is that of the `oarlock` distribution."""

import os

# Clients parse this to choose their Fluid code.
full_version = os.environ.get("OARLOCK_PADDLE_VERSION", "1.8.5")
major, minor, patch = [*full_version.split("."), "0", "0"][:3]
rc = "0"
commit = "oarlock"
istaged = True


def show() -> None:
    print(f"full_version: {full_version}\nmajor: {major}\nminor: {minor}\npatch: {patch}\nrc: {rc}")
