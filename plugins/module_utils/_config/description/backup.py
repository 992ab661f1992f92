"""Where backups go, and what encrypts them."""

from dataclasses import dataclass

from ..schema.containers import Section
from ..schema.core import setting
from ..schema.scalars import PASSWORD, TEXT, URL, WORD, Choice, Count, Credential, Text
from .common import SecretKey, SecretName

_FOLDER = Text(r"[/~][^\x00-\x1f]*", "a path that starts with / or ~", "path")
_BUCKET = Text(r"[a-z0-9][a-z0-9._-]{1,61}[a-z0-9]", "a bucket's name alone, with no s3:// and no path", "name")


@dataclass(frozen=True, kw_only=True)
class S3:
    bucket: str = setting(_BUCKET, "The bucket, which must exist.")
    prefix: str | None = setting(TEXT, "A folder in it.", None)
    endpoint: str | None = setting(URL, "The server. Default: AWS.", None)
    region: str | None = setting(WORD, "The region.", None)
    addressing: str = setting(
        Choice("auto", "path", "virtual"), "Whether the bucket goes in a URL's path or in its host name.", "auto"
    )
    access_key_id: str | None = setting(TEXT, "The login. Default: what the AWS SDK finds by itself.", None)
    secret_access_key: Credential | None = setting(PASSWORD, "Its secret.", None)
    secret_access_key_secret: SecretKey | None = setting(
        SecretName("secret-access-key"), "The same, from a Secret.", None
    )
    ca_file: str | None = setting(TEXT, "A file with the server's CA certificate, where the modules run.", None)


@dataclass(frozen=True, kw_only=True)
class Backup:
    folder: str | None = setting(_FOLDER, "Keep backups in this folder, where the modules run.", None)
    s3: S3 | None = setting(Section(S3), "Or keep them in S3.", None)
    key: Credential | None = setting(
        PASSWORD, "Keys from `age-keygen`, one to a line. Any of them opens a backup.", None
    )
    key_secret: SecretKey | None = setting(SecretName("key"), "The same, from a Secret.", None)
    passphrase: Credential | None = setting(PASSWORD, "A passphrase in place of a key.", None)
    passphrase_secret: SecretKey | None = setting(SecretName("passphrase"), "The same, from a Secret.", None)
    keep: int | None = setting(Count(1), "How many backups of each kind `backup` leaves. Default: all.", None)
