"""Where the commands find the controller. Kept free of heavy imports."""

DEFAULT_PORT = 49021
TOKEN_FILE = "ofm.token"


def local_url(host: str, port: int, tls: bool) -> str:
    host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
