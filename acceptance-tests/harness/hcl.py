"""Python values as HCL."""

import json
import os


def hcl(value: object) -> str:
    """An expression for the value. JSON is valid HCL, once templates in strings are escaped."""
    text = json.dumps(value, default=os.fspath, ensure_ascii=False)
    return text.replace("${", "$${").replace("%{", "%%{")
