"""Results as JSON, one on each line."""

import json
from typing import Any

from ctfcalc.render.formats import is_mathematics, record_of


def write_json(result: Any, **style: Any) -> str:
    """JSON uses the explicit form, so no style changes it."""
    several = isinstance(result, list | tuple) and not is_mathematics(result)
    return "\n".join(json.dumps(record_of(each)) for each in (result if several else [result]))
