"""A key has one role, and a role is a set of rights."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from app.core.errors import Problem

Role: TypeAlias = Literal["predict", "train", "operate", "admin"]
Right: TypeAlias = Literal["predict", "read", "evaluate", "train", "operate", "manage keys"]

RIGHTS: dict[Role, tuple[Right, ...]] = {
    "predict": ("predict",),
    "train": ("predict", "read", "evaluate", "train"),
    "operate": ("predict", "read", "evaluate", "operate"),
    "admin": ("predict", "read", "evaluate", "train", "operate", "manage keys"),
}


@dataclass(frozen=True)
class Caller:
    """The caller is the key that a request came with. With `deployments`, it may use only those."""

    id: str
    name: str
    role: Role
    deployments: tuple[str, ...] | None = None

    def require(self, right: Right, deployment: str | None = None) -> None:
        if right not in RIGHTS[self.role]:
            enough = " or ".join(role for role, rights in RIGHTS.items() if right in rights)
            raise Problem(403, "forbidden", f"This key has the role {self.role}, and this needs {enough}.")
        if self.deployments is not None and deployment not in self.deployments:
            allowed = ", ".join(self.deployments)
            raise Problem(403, "forbidden", f"This key may use only these deployments: {allowed}.")
