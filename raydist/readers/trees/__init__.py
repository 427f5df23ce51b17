"""A user's topics, in whichever form they are kept."""

import re
from pathlib import Path

from raydist.errors import InputError
from raydist.readers.layout import Reading
from raydist.readers.limits import TREE_BYTES
from raydist.readers.table import is_binary, is_json, unpacked
from raydist.readers.text import decode
from raydist.readers.trees.listing import Listing
from raydist.readers.trees.nested import from_json, from_yaml
from raydist.readers.trees.outline import from_outline
from raydist.readers.trees.tabular import from_binary, from_delimited, is_delimited


def read_listing(path: Path, reading: Reading) -> Listing:
    listing, data = Listing(path), unpacked(path, TREE_BYTES)
    text = "" if is_binary(data) else decode(data, path, reading.encoding)
    if text.count("\0") > len(text) / 20:
        raise InputError(f"{path} is not text. Save it as a list, a table, JSON or YAML.")
    text = re.sub(r"(?m)^```\w*$|\0", "", text)  # A chat's code fence, or an export's padding.
    if is_binary(data):
        from_binary(listing, data, reading)
    elif {".yaml", ".yml"} & set(map(str.lower, path.suffixes)):
        from_yaml(listing, text, reading)
    elif is_json(text, path) or re.match(r'\s*\[\s*"', text):
        from_json(listing, text, reading)
    elif is_delimited(text, path, reading):
        from_delimited(listing, text, reading)
    else:
        from_outline(listing, text)
    if not listing.entries:
        raise InputError(f"{path} has no topics. List one a line.")
    return listing
