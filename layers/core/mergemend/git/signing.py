"""SSH signatures on commits, in the SSHSIG format that `ssh-keygen -Y sign` writes."""

import base64
import hashlib
import textwrap

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, padding, rsa

from mergemend.outcomes import Outcome, Stop

_MAGIC = b"SSHSIG"
_VERSION = 1

Key = ed25519.Ed25519PrivateKey | rsa.RSAPrivateKey


def load_key(text: str) -> Key:
    try:
        key = serialization.load_ssh_private_key(text.encode() + b"\n", None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Key):
        raise Stop(Outcome.INFRA, "The signing key must be an OpenSSH Ed25519 or RSA private key with no passphrase.")
    return key


def _strings(*parts: bytes) -> bytes:
    """The parts as SSH writes strings: each after its length in four bytes."""
    return b"".join(len(part).to_bytes(4) + part for part in parts)


def signature(commit: bytes, key: Key) -> str:
    """The armoured signature of a raw commit."""
    namespace, reserved, hash_name = b"git", b"", b"sha512"
    context = _strings(namespace, reserved, hash_name)
    signed = _MAGIC + context + _strings(hashlib.sha512(commit).digest())
    if isinstance(key, rsa.RSAPrivateKey):
        made = _strings(b"rsa-sha2-512", key.sign(signed, padding.PKCS1v15(), hashes.SHA512()))
    else:
        made = _strings(b"ssh-ed25519", key.sign(signed))
    public_line = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    _key_type, public_key = public_line.split()
    blob = _MAGIC + _VERSION.to_bytes(4) + _strings(base64.b64decode(public_key)) + context + _strings(made)
    body = textwrap.wrap(base64.b64encode(blob).decode(), 70)
    return "\n".join(["-----BEGIN SSH SIGNATURE-----", *body, "-----END SSH SIGNATURE-----"])


def with_signature(commit: bytes, armoured: str) -> bytes:
    """The raw commit with the signature as its last header, in which each further line starts with a space."""
    header, _, message = commit.partition(b"\n\n")
    return header + b"\ngpgsig " + armoured.encode().replace(b"\n", b"\n ") + b"\n\n" + message


def commit_id(commit: bytes) -> str:
    return hashlib.sha1(b"commit %d\0%s" % (len(commit), commit), usedforsecurity=False).hexdigest()
