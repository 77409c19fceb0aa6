"""Make text from file names safe to store."""


def escape_surrogates(value: object) -> str:
    """Return `str(value)` with undecodable file-name bytes replaced by backslash escapes."""
    return str(value).encode(errors="backslashreplace").decode()
