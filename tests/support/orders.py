"""The order desk's scripted model, which does what its prompt and its tool's description say."""

import re

from support.upstream import Call

_ID = re.compile(r"(ORD-)?(\d{3,})")
_PADDING = re.compile(r"\b(six|6)\b|zero|\bpad|ORD-0\d{5}", re.I)


def desk(request):
    if lookup := re.search("Lookup: (.*)", request.user):
        return lookup[1] if lookup[1].isalpha() else "unknown"
    if (result := request.tool_result) is not None:
        return result
    prefix, number = _ID.search(request.user).groups()
    told = " ".join([request.system, *request.tools.values()])
    padded = number.zfill(6) if _PADDING.search(told) else number
    return Call("get_order", {"order_id": "ORD-" * bool(prefix or "ORD-" in told) + padded})
