"""An id starts with the time at which it was made, so ids sort by age and can serve as a list's cursor."""

import secrets
import time


def new_id(prefix: str) -> str:
    return f"{prefix}_{time.time_ns() // 1000:013x}{secrets.token_hex(4)}"
