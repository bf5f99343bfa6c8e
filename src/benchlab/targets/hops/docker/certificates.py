"""A site's certificate authorities, for builds behind a TLS proxy or from a private mirror."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.text import read_text

_USUAL_VARIABLES = ("PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE")
_CERTIFICATE = re.compile(
    r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----"
)
_INSIDE = "/etc/ssl/benchlab-site.crt"

DOCKERFILE = f"""\
ARG BASE
FROM $BASE
COPY site.crt {_INSIDE}
RUN cat /etc/ssl/certs/ca-certificates.crt >>{_INSIDE} 2>/dev/null; mkdir -p /etc/apt/apt.conf.d && \\
    echo 'Acquire::https::CAInfo "{_INSIDE}";' >/etc/apt/apt.conf.d/90benchlab-site
ENV {" ".join(f"{name}={_INSIDE}" for name in (*_USUAL_VARIABLES, "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"))}
"""


def read_bundle(given: Path | None) -> str | None:
    """The certificates in this file, or in the one that the environment names. A key beside them stays here."""
    usual = (
        os.environ[name] for name in _USUAL_VARIABLES if os.path.isfile(os.environ.get(name, ""))
    )
    if not (named := given or os.environ.get("BENCHLAB_CA_BUNDLE") or next(usual, None)):
        return None
    bodies = [
        "\n".join(body.split())
        for body in _CERTIFICATE.findall(read_text(Path(named), errors="replace"))
    ]
    if not bodies:
        raise BadInput(
            f"{named} holds no certificate in PEM form. `openssl x509 -inform der` converts a binary one."
        )
    return "".join(
        f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n" for body in bodies
    )


@contextmanager
def public_copy(given: Path | None) -> Iterator[Path | None]:
    """The bundle in a file that apt can read, since it downloads as a user of its own."""
    bundle = read_bundle(given)
    with tempfile.NamedTemporaryFile("w", suffix=".crt") as file:
        os.fchmod(file.fileno(), 0o644)
        file.write(bundle or "")
        file.flush()
        yield Path(file.name) if bundle else None
