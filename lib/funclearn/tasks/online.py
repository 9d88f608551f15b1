"""Online collection through DataPipe, and the hash that stands for a recruiter's id."""

import hashlib
import re
from dataclasses import dataclass
from unicodedata import normalize

from funclearn.errors import InputError

SERVICE = "https://pipe.jspsych.org"
HASH_ROUNDS = 100_000  # so that guessing ids is slow
HASH_BYTES = 16

_PLACE = r"(:[0-9]+)?([/?#]\S*)?"
# Browsers hash only on a secure page, and treat the computer's own addresses as secure.
_SECURE = re.compile(rf"(https://[\w.-]+|http://(localhost|127\.0\.0\.1)){_PLACE}", re.ASCII)
_ANY = re.compile(rf"https?://[\w.-]+{_PLACE}", re.ASCII)


def check_address(what: str, address: str, secure: bool) -> None:
    if not (_SECURE if secure else _ANY).fullmatch(address):
        raise InputError(f"{what} must be an address that starts with https://, not {address!r}.")


def plain_id(recruiters_id: str) -> str:
    """The same for one id, however it was typed."""
    return normalize("NFC", recruiters_id).lower()


@dataclass(frozen=True)
class DataPipe:
    """Where the pages send each record, and where the person goes afterwards.

    `experiment` is the experiment ID that DataPipe shows. In `completion_url`, `{id}` stands for
    the person's id. `service` is DataPipe's address, which a stand-in can replace.
    """

    experiment: str
    completion_url: str | None = None
    service: str = SERVICE

    def __post_init__(self) -> None:
        if not re.fullmatch("[A-Za-z0-9_-]+", self.experiment):
            raise InputError(
                f"Give DataPipe's experiment ID, of letters and digits, not {self.experiment!r}."
            )
        check_address("DataPipe's address", self.service, secure=True)
        if self.completion_url is not None:
            check_address("The completion URL", self.completion_url, secure=False)

    def hash_id(self, recruiters_id: str) -> str:
        """PBKDF2, as the pages compute it. The salt is the experiment ID, which no record holds."""
        salt = self.experiment.encode()
        secret = plain_id(recruiters_id).encode()
        return hashlib.pbkdf2_hmac("sha256", secret, salt, HASH_ROUNDS, HASH_BYTES).hex()
