"""A site's certificate authorities, for builds behind a TLS proxy or from a private mirror."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.paths import DATA
from benchlab.text import read_text

_USUAL_VARIABLES = ("PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE")
_CERTIFICATE = re.compile(
    r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----"
)

DOCKERFILE = DATA / "docker" / "site-certificates.Dockerfile"


def read_bundle(given: Path | None) -> str | None:
    """The certificates in this file, or in the one that the environment names.

    Only certificates are copied, so a private key in the same file never reaches an image.
    """
    file = given or _file_from_environment()
    if not file:
        return None
    bundle = ""
    for body in _CERTIFICATE.findall(read_text(Path(file), errors="replace")):
        lines = ["-----BEGIN CERTIFICATE-----", *body.split(), "-----END CERTIFICATE-----"]
        bundle += "\n".join(lines) + "\n"
    if not bundle:
        raise BadInput(
            f"{file} holds no certificate in PEM form. "
            "`openssl x509 -inform der` converts a binary one."
        )
    return bundle


def _file_from_environment() -> str | None:
    if os.environ.get("BENCHLAB_CA_BUNDLE"):
        return os.environ["BENCHLAB_CA_BUNDLE"]
    for name in _USUAL_VARIABLES:
        if os.path.isfile(os.environ.get(name, "")):
            return os.environ[name]
    return None


@contextmanager
def public_copy(given: Path | None) -> Iterator[Path | None]:
    """The bundle in a file that apt can read, since it downloads as a user of its own."""
    bundle = read_bundle(given)
    with tempfile.NamedTemporaryFile("w", suffix=".crt") as file:
        os.fchmod(file.fileno(), 0o644)
        file.write(bundle or "")
        file.flush()
        yield Path(file.name) if bundle else None
